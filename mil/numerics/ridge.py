"""Ridge regression for many penalties from one factorisation."""

import numpy as np


def ridge_path(H: np.ndarray, targets: np.ndarray, Cs: np.ndarray) -> np.ndarray:
    """(I/C + HᵀH)⁻¹ Hᵀ targets for each C, of shape (n_features, n_Cs, n_targets)."""
    wide = H.shape[0] < H.shape[1]
    gram, right = (H @ H.T, targets) if wide else (H.T @ H, H.T @ targets)
    if len(Cs) == 1 and Cs[0] * np.trace(gram) < 1e12:  # a plain solve is quicker, and safe
        gram.flat[:: len(gram) + 1] += 1 / Cs[0]
        solutions = np.linalg.solve(gram, right)
    else:
        values, vectors = np.linalg.eigh(gram)
        shrink = 1 / (np.maximum(values, 0)[:, None] + 1 / Cs)
        shrink[values <= 1e-15 * values[-1]] = 0  # only rounding lies in these directions
        rotated = shrink[:, :, None] * (vectors.T @ right)[:, None]
        solutions = vectors @ rotated.reshape(len(gram), -1)
    return (H.T @ solutions if wide else solutions).reshape(H.shape[1], len(Cs), -1)
