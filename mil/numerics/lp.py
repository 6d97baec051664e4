"""The 1-norm SVM, min ‖w‖₁ + Σ cost·slack, solved exactly through its dual linear programme.

The dual has one variable per row and one constraint per feature: maximise Σ alpha subject to
y·alpha = 0, 0 ≤ alpha ≤ cost and |Σ alpha·y·z| ≤ 1 for each feature z. Few of those
constraints bind, so they are added only once violated, and the basis is kept from one C
to the next. The weights are the constraints' dual values.
"""

import highspy
import numpy as np

_ROWS_A_ROUND = 20
_TOLERANCE = 1e-7
_NEGLIGIBLE = 1e-9  # HiGHS drops smaller entries itself
_OPTIONS: dict[str, bool | int | str] = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "simplex_scale_strategy": 0,
    "simplex_dual_edge_weight_strategy": 1,
}
# Tried in turn where the solver gives up, as it may on labels that are nearly noise.
_REMEDIES: tuple[tuple[str, int | str], ...] = (
    ("simplex_scale_strategy", 2),
    ("presolve", "on"),
    ("solver", "ipm"),
)


class _Dual:
    """The dual of one binary problem, with the feature constraints that have mattered so far."""

    def __init__(self, features: np.ndarray, y: np.ndarray) -> None:
        self.features, self.y = features, y
        self.added = np.empty(0, int)
        self.columns = np.arange(len(y), dtype=np.int32)
        self.highs = highspy.Highs()
        for name, value in _OPTIONS.items():
            self.highs.setOptionValue(name, value)
        self.highs.addVars(len(y), np.zeros(len(y)), np.ones(len(y)))
        self.highs.changeColsCost(len(y), self.columns, -np.ones(len(y)))
        self.highs.addRow(0, 0, len(y), self.columns, y)

    def _add(self, new: np.ndarray) -> None:
        block = self.features[new] * self.y
        rows, columns = np.nonzero(np.abs(block) > _NEGLIGIBLE)
        starts = np.searchsorted(rows, np.arange(len(new))).astype(np.int32)
        ones = np.ones(len(new))
        self.highs.addRows(
            len(new), -ones, ones, len(rows), starts, columns.astype(np.int32), block[rows, columns]
        )
        self.added = np.concatenate([self.added, new])

    def _run(self) -> highspy.HighsSolution:
        self.highs.run()
        for name, value in _REMEDIES:
            if self.highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
                break
            self.highs.clearSolver()  # a warm basis can be too ill-conditioned to go on from
            self.highs.setOptionValue(name, value)
            self.highs.run()
        if (status := self.highs.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            raise RuntimeError(f"The 1-norm SVM was not solved ({status.name}). Try a smaller C.")
        return self.highs.getSolution()

    def solve(self, cost: np.ndarray) -> tuple[np.ndarray, float, bool]:
        """The weights, the intercept, and whether any row still has slack."""
        self.highs.changeColsBounds(len(cost), self.columns, np.zeros(len(cost)), cost)
        while True:
            solution = self._run()
            alpha = np.array(solution.col_value)
            excess = np.abs(self.features @ (alpha * self.y)) - 1
            excess[self.added] = 0
            violated = np.flatnonzero(excess > _TOLERANCE)
            if not len(violated):
                break
            self._add(self._most_violated(violated, excess))
        duals = -np.array(solution.row_dual)
        w = np.zeros(len(self.features))
        w[self.added] = duals[1:]
        return w, duals[0], bool((alpha >= cost * (1 - _TOLERANCE)).any())

    def _most_violated(self, violated: np.ndarray, excess: np.ndarray) -> np.ndarray:
        # Rounded, so that near-equal features are taken in the same order on every processor.
        order = np.argsort(-excess[violated].astype(np.float32), kind="stable")
        return violated[order[:_ROWS_A_ROUND]]


def l1_svm_path(
    Z: np.ndarray, signs: np.ndarray, weights: np.ndarray, Cs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Solve each row of `signs` for each of the rising `Cs`, with cost `C * weights`.

    Returns weights of shape (n_Cs, n_problems, n_features), and intercepts (n_Cs, n_problems).
    """
    # The intercept absorbs any shift. This one conditions wide Gaussian features, which are
    # all near 1, and leaves narrow ones sparse.
    floor = Z.min(axis=0).astype(float)
    features = np.ascontiguousarray((Z - floor).T)
    coefs = np.empty((len(Cs), len(signs), Z.shape[1]))
    intercepts = np.empty((len(Cs), len(signs)))
    for p, y in enumerate(signs):
        dual, has_slack = _Dual(features, y), True
        for c, C in enumerate(Cs):
            if has_slack:  # else a larger C changes nothing
                w, intercept, has_slack = dual.solve(C * weights)
            coefs[c, p], intercepts[c, p] = w, intercept - w @ floor
    return coefs, intercepts
