"""From the views' held-out outputs to their weights, and to probabilities."""

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

from mil.automil._task import Task


def merit_weights(held_out: np.ndarray, task: Task) -> np.ndarray:
    """Weights that fall with each view's excess loss, and fall faster with more bags."""
    losses = task.loss(held_out)
    excess = (losses - losses.min()) / (losses.min() + 1e-3)
    weights = np.exp(-0.5 * np.sqrt(task.effective_size()) * excess)
    return weights / weights.sum()


def stacked_weights(held_out: np.ndarray, task: Task) -> np.ndarray:
    """The non-negative weights whose sum of views has the least squared error."""
    mean, roots = task.mean(task.targets), np.sqrt(task.weights)[:, None]
    views = (roots * (held_out - mean)).reshape(len(held_out), -1)
    return nnls(views.T, (roots * (task.targets - mean)).ravel(), maxiter=1000)[0]


def view_weights(held_out: np.ndarray, task: Task) -> np.ndarray:
    """The mean of two rules: one is steady on few bags, and one finds views that add up."""
    return (merit_weights(held_out, task) + stacked_weights(held_out, task)) / 2


def held_out_blend(held_out: np.ndarray, task: Task, folds: np.ndarray) -> np.ndarray:
    """Each bag's blended output, with weights that were chosen without its fold."""
    outputs = np.empty(task.targets.shape)
    for own in folds == np.unique(folds)[:, None]:
        rest = task.take(~own)
        mean, weights = rest.mean(rest.targets), view_weights(held_out[:, ~own], rest)
        outputs[own] = mean + np.tensordot(weights, held_out[:, own] - mean, 1)
    return outputs


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    """One column per class, from one column per binary problem."""
    if logits.shape[1] == 1:
        logits = np.c_[np.zeros(len(logits)), logits]
    return log_softmax(logits, axis=1)


def calibrate(outputs: np.ndarray, task: Task) -> tuple[float, np.ndarray]:
    """The slope and intercepts of Platt's logistic fit. A positive slope keeps the order."""
    codes = task.strata
    counts = np.array([task.effective_size(codes == code) for code in np.unique(codes)])
    weights, n_problems = task.weights * task.effective_size() / len(task), outputs.shape[1]
    # Platt's softened targets keep the slope finite where the classes are separated.
    softening = 1 / (counts[codes, None] + 2)
    own = codes[:, None] == np.arange(len(counts))
    targets = np.where(own, 1 - softening, softening / (len(counts) - 1))

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        slope, prior = np.exp(values[0]), values[0] - 1
        logs = log_probabilities(slope * outputs + values[1:])
        errors = weights[:, None] * (np.exp(logs) - targets)[:, -n_problems:]
        loss = prior**2 / 2 - weights @ np.sum(targets * logs, axis=1)
        return loss, np.r_[prior + slope * np.sum(errors * outputs), errors.sum(axis=0)]

    bounds = [(-10, 10)] + [(None, None)] * n_problems
    start = np.r_[1, np.zeros(n_problems)]
    best = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-12).x
    return float(np.exp(best[0])), best[1:]
