"""Bayesian linear or multinomial logistic regression that learns one L2 penalty for each term.

A term is a set of columns, such as a category's indicators. With design matrix A, the coefficients
W minimize

    L(W) / noise + sum_j penalty_j * |W_j|^2 / 2,

where L is the weighted sum of log losses or of half squared errors, and W_j is the row of column j.
The penalties approximately maximize the evidence (marginal likelihood), so the coefficients of an
irrelevant term shrink to 0. With H the Hessian of L and K the number of free outputs (classes - 1,
or 1 in regression), MacKay's fixed-point updates are

    S       = (H / noise + diag(penalty))^-1          posterior covariance (Laplace approximation)
    gamma_j = K * (1 - penalty_j * S_jj)              effective number of parameters
    noise   = 2 L(W) / (sum(weights) - sum(gamma))    in regression; 1 in classification
    penalty = sum(gamma_j) / sum(|W_j|^2)             over the columns j of one term

`_update_penalties` adds a hierarchical prior to the last of these.

References:
    MacKay (1992). Bayesian interpolation. Neural Computation 4(3).
    MacKay (1992). The evidence framework applied to classification networks. Neural Computation
        4(5).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize
from scipy.special import log_softmax

_INITIAL_PENALTY = 10.0
_INTERCEPT_PENALTY = 0.01
_SHRINKAGE_ITERATIONS = 5  # alternating updates of the penalties and of their groups' means
_MIN_NOISE_VARIANCE = 1e-6  # for a target of variance 1
_BLOCK_ROWS = 4_096


class Terms(NamedTuple):
    """The structure of the prior, as integers from 0 for each column but the intercept.

    Attributes:
        term: Columns of one term share a penalty.
        group: The penalties of one group's terms are shrunk towards their mean.
    """

    term: np.ndarray
    group: np.ndarray


@dataclass(frozen=True)
class Likelihood:
    """The training data, and its loss L as a function of the coefficients.

    Attributes:
        design: Shape (rows, columns). The first column is all ones.
        targets: Shape (rows, outputs): one scaled value, or an indicator for each class.
        weights: Shape (rows,).
    """

    design: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @property
    def is_classification(self) -> bool:
        return bool(self.targets.shape[1] > 1)

    def compute_outputs(self, coefficients: np.ndarray) -> np.ndarray:
        """Return A W, in column-major order, in which sums over the classes are faster."""
        outputs = self.design @ coefficients.astype(self.design.dtype)
        return np.asfortranarray(outputs, float)

    def compute_loss_and_gradient(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """Return L(W), and its gradient A^T diag(weights) (predictions - targets)."""
        outputs = self.compute_outputs(coefficients)
        if self.is_classification:
            log_probabilities = log_softmax(outputs, axis=1)
            losses = -self.targets * log_probabilities
            errors = np.exp(log_probabilities) - self.targets
        else:
            errors = outputs - self.targets
            losses = errors**2 / 2
        errors = (errors * self.weights[:, None]).astype(self.design.dtype)
        return float((self.weights @ losses).sum()), self.design.T @ errors

    def compute_hessian(self, coefficients: np.ndarray) -> np.ndarray:
        """Return H = A^T diag(weights * h) A, of shape (columns, columns).

        In regression h = 1. In classification all classes share one approximate Hessian, with
        h = sum_k p_k (1 - p_k) / (classes - 1) for a row's probabilities p.
        """
        weights = self.weights
        if self.is_classification:
            probabilities = np.exp(log_softmax(self.compute_outputs(coefficients), axis=1))
            variances = (probabilities * (1 - probabilities)).sum(axis=1)
            weights = weights * variances / (probabilities.shape[1] - 1)
        hessian = np.zeros((self.design.shape[1],) * 2)
        for start in range(0, len(weights), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = self.design[rows] * np.sqrt(weights[rows, None])
            hessian += block.T @ block
        return hessian


def fit_coefficients(likelihood: Likelihood, terms: Terms, iteration_count: int) -> np.ndarray:
    """Alternate between fitting the coefficients and updating the penalties.

    Returns:
        The coefficients, of shape (columns, outputs). The first row is the intercept.
    """
    is_classification = likelihood.is_classification
    output_count = likelihood.targets.shape[1]
    coefficients = np.zeros((likelihood.design.shape[1], output_count))
    target_mean = np.average(likelihood.targets, axis=0, weights=likelihood.weights)
    coefficients[0] = np.log(target_mean + 1e-6) if is_classification else target_mean
    penalties = np.append(_INTERCEPT_PENALTY, np.full(len(terms.term), _INITIAL_PENALTY))
    noise, free_output_count = 1.0, max(output_count - 1, 1)

    for iteration in range(iteration_count):
        # The Hessian is expensive. It is constant in regression, and otherwise changes slowly.
        if iteration == 0 or (is_classification and iteration % 2):
            hessian = likelihood.compute_hessian(coefficients)
        covariance_factor = _compute_inverse_cholesky(hessian / noise + np.diag(penalties))
        coefficients = _maximize_posterior(
            likelihood, coefficients, penalties, noise, covariance_factor
        )
        posterior_variances = (covariance_factor**2).sum(axis=1)
        gammas = free_output_count * (1 - penalties * posterior_variances).clip(0)
        if not is_classification:
            degrees_of_freedom = max(likelihood.weights.sum() - gammas.sum(), 1)
            loss = likelihood.compute_loss_and_gradient(coefficients)[0]
            noise = max(2 * loss / degrees_of_freedom, _MIN_NOISE_VARIANCE)
        penalties[1:] = _update_penalties(terms, gammas[1:], (coefficients[1:] ** 2).sum(axis=1))
    return coefficients


def _compute_inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """Return the upper triangular R with R R^T = `matrix`^-1. Adds jitter to `matrix` in place."""
    matrix[np.diag_indices_from(matrix)] *= 1 + 1e-10  # for collinear columns
    return np.asarray(dtrtri(cholesky(matrix, check_finite=False))[0])


def _maximize_posterior(
    likelihood: Likelihood,
    initial: np.ndarray,
    penalties: np.ndarray,
    noise: float,
    preconditioner: np.ndarray,
) -> np.ndarray:
    """Return the coefficients W that minimize the penalized loss, by L-BFGS from `initial`.

    It optimizes U in W = initial + preconditioner @ U. The Hessian in U is near the identity, so a
    few iterations suffice.
    """

    def compute_objective(step: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = initial + preconditioner @ step.reshape(initial.shape)
        loss, gradient = likelihood.compute_loss_and_gradient(coefficients)
        penalty_gradient = penalties[:, None] * coefficients
        objective = loss / noise + (penalty_gradient * coefficients).sum() / 2
        return objective, (preconditioner.T @ (gradient / noise + penalty_gradient)).ravel()

    options = {"maxiter": 10, "gtol": 0.02}
    result = minimize(
        compute_objective, np.zeros(initial.size), jac=True, method="L-BFGS-B", options=options
    )
    return np.asarray(initial + preconditioner @ result.x.reshape(initial.shape))


def _update_penalties(terms: Terms, gammas: np.ndarray, squared_norms: np.ndarray) -> np.ndarray:
    """Return each column's penalty: MacKay's update for its term, shrunk towards its group's mean.

    penalty = (sum(gammas) + 1) / (sum(squared_norms) + 1 / group_mean), with sums over the term.
    """

    def sum_by(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return, for each column, the sum of `values` over the columns with the same label."""
        return np.asarray(np.bincount(labels, values)[labels])

    weights = 1 / sum_by(np.ones(len(squared_norms)), terms.term)  # so that each term counts once
    group_means = (sum_by(gammas, terms.group) + 1) / (sum_by(squared_norms, terms.group) + 0.02)
    term_gammas, term_norms = sum_by(gammas, terms.term), sum_by(squared_norms, terms.term)
    for _ in range(_SHRINKAGE_ITERATIONS):
        penalties = (term_gammas + 1) / (term_norms + 1 / group_means)
        group_means = sum_by(weights * penalties, terms.group) / sum_by(weights, terms.group)
    return np.asarray(penalties)
