"""A sparse Gaussian process with an additive part, with scikit-learn's interface.

For a row x of the encoded matrix, each output is

    f(x) = intercept + x . slopes + sum_m k(|s * x - c_m|) * height_m,    k(r) = (1 + r) exp(-r).

A regressor predicts f(x), and a classifier softmax(f(x)). With the `splines` encoding, the linear
part is an additive model: one curve for each table column. k is the Matérn kernel with nu = 3/2,
whose factor sqrt(3) / length_scale is part of the column scales s. The centres c_m are inducing
points, so a fit takes time linear in the rows, where scikit-learn's exact process takes cubic time.

A fit has three steps:

1. Fit the linear part alone. The spread of each column's curve sets its scale in s.
2. Choose the centres, and factor their kernel matrix as U^T U. The Nyström features
   k(x, centres) U^-1, with an isotropic prior on their coefficients, approximate the process.
3. Fit both parts together, with penalties learned by `evidence_maximization`.

References:
    Rasmussen and Williams (2006). Gaussian Processes for Machine Learning. MIT Press. Chapter 4
        has the Matérn kernel, and chapter 8 the subset-of-regressors approximation.
    Williams and Seeger (2001). Using the Nyström method to speed up kernel machines. Advances in
        Neural Information Processing Systems 13.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from tabstudy.estimators.base import (
    ColumnStructure,
    TabularClassifier,
    TabularEstimator,
    TabularRegressor,
    check_parameter,
)
from tabstudy.estimators.centres import choose_centres
from tabstudy.estimators.evidence_maximization import Likelihood, Terms, fit_coefficients

_LINEAR_ITERATIONS, _JOINT_ITERATIONS = 3, 6  # of evidence maximization, in steps 1 and 3
# Added to each column's importance, as a fraction of the mean importance, since a column with no
# main effect may still interact with others.
_IMPORTANCE_OFFSET = 0.1
_MIN_VARIANCE = 0.3  # keeps a rare indicator from putting its rows far from all others
_MAX_SAMPLE_ROWS = 20_000  # enough to estimate a column's statistics
_BLOCK_ROWS = 512  # rows whose kernel values are computed at once


@dataclass(eq=False, repr=False)
class GaussianProcess(TabularEstimator):
    """The model of the module's docstring.

    Args:
        centres: The maximum number of inducing points. With 0, the model has no kernel part.
        length_scale: The kernel's length scale. A larger value gives a smoother function.
        max_features: How many columns to keep: those most correlated with the target.
        random_state: The seed for sampling rows and drawing centres.

    Attributes:
        kept_: The indices of the selected columns, of shape (selected,).
        scales_: s, of shape (selected,). It is 0 for a column that the kernel does not read.
        centres_: c, in scaled coordinates, of shape (centres, columns with a positive scale).
        intercept_: Shape (1, outputs).
        slopes_: The linear coefficients, of shape (selected, outputs).
        heights_: The kernel's dual coefficients, of shape (centres, outputs).
    """

    centres: int = 300
    length_scale: float = 2.0
    max_features: int = 800
    random_state: int | None = 0

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        structure: ColumnStructure | None = None,
    ) -> Self:
        """Fit the model.

        Args:
            X: Finite, scaled inputs of shape (rows, columns).
            y: Class labels or scaled values, of shape (rows,).
            sample_weight: Relative row weights, of shape (rows,).
            structure: Which columns of `X` encode the same table column. By default each is a
                separate numeric column.
        """
        self._check_params()
        X, y, sample_weight = self._validate_fit_input(X, y, sample_weight)
        targets = np.asfortranarray(self._encode_targets(y, float))
        weights = np.ones(len(X)) if sample_weight is None else sample_weight / sample_weight.mean()
        random = np.random.default_rng(self.random_state)
        sample = random.permutation(np.flatnonzero(weights))[:_MAX_SAMPLE_ROWS]

        self.kept_ = _select_correlated_columns(X[sample], targets[sample], self.max_features)
        if structure is None:
            structure = ColumnStructure(np.arange(X.shape[1]), np.full(X.shape[1], "number"))
        structure = ColumnStructure(structure.source[self.kept_], structure.kind[self.kept_])
        self.scales_, self.centres_ = np.zeros(len(self.kept_)), np.empty((0, 0))
        whitening = np.empty((0, 0))
        if self.centres:
            likelihood = Likelihood(self._build_design_matrix(X, whitening), targets, weights)
            terms = _build_terms(structure, centre_count=0)
            slopes = fit_coefficients(likelihood, terms, _LINEAR_ITERATIONS)[1:]
            values = likelihood.design[sample, 1:]
            self._fit_scales(values, slopes, structure)
            whitening = self._fit_centres(values)

        likelihood = Likelihood(self._build_design_matrix(X, whitening), targets, weights)
        terms = _build_terms(structure, centre_count=len(whitening))
        coefficients = fit_coefficients(likelihood, terms, _JOINT_ITERATIONS)
        self.intercept_, self.slopes_, kernel_coefficients = np.split(
            coefficients, [1, 1 + len(self.kept_)]
        )
        self.heights_ = whitening @ kernel_coefficients
        return self

    def _check_params(self) -> None:
        check_parameter("centres", self.centres, self.centres >= 0, "at least 0")
        check_parameter("length_scale", self.length_scale, self.length_scale > 0, "positive")
        check_parameter("max_features", self.max_features, self.max_features >= 1, "at least 1")

    def _fit_scales(
        self, values: np.ndarray, slopes: np.ndarray, structure: ColumnStructure
    ) -> None:
        """Set `scales_` to sqrt(3 * share / variance) / length_scale, and to 0 for spline pieces.

        A table column's importance is the standard deviation of its curve under `slopes`, and its
        share is its fraction of the total importance.
        """
        is_kernel_input = structure.kind != "piece"
        importances = np.zeros(len(self.kept_))
        for source in np.unique(structure.source):
            is_from_source = structure.source == source
            curve = values[:, is_from_source] @ slopes[is_from_source]
            importances[is_from_source & is_kernel_input] = np.sqrt(curve.var(axis=0).sum())
        first_indices = np.unique(structure.source, return_index=True)[1]
        offset = _IMPORTANCE_OFFSET * importances[first_indices].mean() + 1e-9
        shares = (importances + offset) / (importances[first_indices] + offset).sum()
        source_variances = np.bincount(structure.source, values.var(axis=0) * is_kernel_input)
        variances = source_variances[structure.source].clip(_MIN_VARIANCE)
        self.scales_ = is_kernel_input * np.sqrt(3 * shares / variances) / self.length_scale

    def _fit_centres(self, values: np.ndarray) -> np.ndarray:
        """Set `centres_`, and return the whitening matrix U^-1, of shape (centres, centres)."""
        points = self._scale_inputs(values[: 10 * self.centres])
        random = np.random.default_rng(self.random_state)
        self.centres_ = choose_centres(points, self.centres, random)
        identity = np.eye(len(self.centres_))
        factor = cholesky(self._compute_kernel_matrix(self.centres_) + 1e-5 * identity)
        return np.asarray(solve_triangular(factor, identity))

    def _scale_inputs(self, values: np.ndarray) -> np.ndarray:
        """Return s * x, for the columns that the kernel reads."""
        is_kernel_input = self.scales_ > 0
        return np.asarray(values[:, is_kernel_input] * self.scales_[is_kernel_input])

    def _compute_kernel_matrix(self, points: np.ndarray) -> np.ndarray:
        """Return k(|point - centre|), of shape (points, centres)."""
        distances = points @ (-2 * self.centres_.T)
        distances += (points**2).sum(axis=1, keepdims=True)
        distances += (self.centres_**2).sum(axis=1)
        np.sqrt(np.abs(distances, out=distances), out=distances)
        kernel = np.exp(-distances)
        distances += 1
        kernel *= distances
        return np.asarray(kernel)

    def _build_design_matrix(self, X: np.ndarray, whitening: np.ndarray) -> np.ndarray:
        """Return a column of ones, the selected columns and the Nyström features, in float32."""
        design = np.ones((len(X), 1 + len(self.kept_) + len(whitening)), np.float32)
        _, linear_part, kernel_part = np.split(design, [1, 1 + len(self.kept_)], axis=1)
        for start in range(0, len(X), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            linear_part[rows] = values = X[rows, self.kept_]
            kernel_part[rows] = self._compute_kernel_matrix(self._scale_inputs(values)) @ whitening
        return design

    def _predict_scores(self, X: np.ndarray) -> np.ndarray:
        return self._score_in_blocks(self._compute_outputs, X, _BLOCK_ROWS)

    def _compute_outputs(self, block: np.ndarray) -> np.ndarray:
        """Return f(x), of shape (rows, outputs)."""
        values = block[:, self.kept_]
        kernel_part = self._compute_kernel_matrix(self._scale_inputs(values)) @ self.heights_
        return np.asarray(self.intercept_ + values @ self.slopes_ + kernel_part)


class GaussianProcessClassifier(TabularClassifier, GaussianProcess):
    """A `GaussianProcess` with a softmax likelihood."""


class GaussianProcessRegressor(TabularRegressor, GaussianProcess):
    """A `GaussianProcess` with a Gaussian likelihood."""


def _select_correlated_columns(
    values: np.ndarray, targets: np.ndarray, max_count: int
) -> np.ndarray:
    """Return the sorted indices of the `max_count` columns most correlated with the targets.

    The count is limited because the time of a fit is cubic in it.
    """
    covariances = values.T @ (targets - targets.mean(axis=0)).astype(values.dtype)
    relevances = (covariances**2).sum(axis=1) / (values.var(axis=0) + 1e-9)
    return np.sort(np.argsort(-relevances, kind="stable")[:max_count])


def _build_terms(structure: ColumnStructure, centre_count: int) -> Terms:
    """Return one term for each pair of table column and kind, and one for the kernel's features.

    A numeric column's linear effect is thus penalized separately from its spline. Terms of the same
    kind form a group.
    """
    groups = np.unique([*structure.kind, *["kernel"] * centre_count], return_inverse=True)[1]
    sources = np.append(structure.source, np.zeros(centre_count, int))
    return Terms(sources * (groups.max() + 1) + groups, groups)
