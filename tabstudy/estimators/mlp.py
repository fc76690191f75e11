"""A multilayer perceptron (MLP) for tables, in NumPy, with scikit-learn's interface.

For a row x, with a learned scale for each input and L hidden layers,

    h_0 = (x - mean) * scales
    h_l = dropout(silu(h_(l-1) W_l + b_l)),    silu(z) = z * sigmoid(z),    l = 1, ..., L
    f(x) = h_L W_(L+1) + b_(L+1)

A regressor predicts f(x) and minimizes half the squared error. A classifier predicts softmax(f(x))
and minimizes the log loss. Training uses AdamW with a linear warm-up, and predictions use an
exponential moving average of the parameters.

Dropout, the input scales and the averaging, which scikit-learn's MLP lacks, all help on noisy
tables. Importing PyTorch would take longer than a typical fit.

References:
    Kingma and Ba (2015). Adam: a method for stochastic optimization. ICLR.
    Loshchilov and Hutter (2019). Decoupled weight decay regularization. ICLR.
    Srivastava et al. (2014). Dropout: a simple way to prevent neural networks from overfitting.
        Journal of Machine Learning Research 15.
    Elfwing, Uchibe and Doya (2018). Sigmoid-weighted linear units for neural network function
        approximation in reinforcement learning. Neural Networks 107.
    Polyak and Juditsky (1992). Acceleration of stochastic approximation by averaging. SIAM Journal
        on Control and Optimization 30(4).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier

from tabstudy.estimators.base import (
    TabularClassifier,
    TabularEstimator,
    TabularRegressor,
    check_parameter,
)

type ValidationData = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # X, y and sample_weight

_STEPS_PER_ROUND = 20  # not an epoch, since a small table is learned within a few epochs
_MAX_VALIDATION_ROWS = 4_000  # more would take longer to score than a round takes to train
_SCALES_RATE_FACTOR = 8  # on the input scales' learning rate, to suppress irrelevant columns early
_BETA_1, _BETA_2 = 0.9, 0.98  # Adam's decay rates for the first and second moments
_AVERAGING_STEPS = 50  # the time constant of the parameters' moving average
_MASK_POOL_BATCHES = 16  # dropout masks are sliced from a pool of this size, as drawing is slow
_BLOCK_ROWS = 2_048  # rows that are scored at once


@dataclass(eq=False, repr=False)
class Network(TabularEstimator):
    """The model of the module's docstring.

    Args:
        hidden_layer_sizes: The number of units in each hidden layer.
        dropout: The probability that a hidden unit is dropped in training.
        learning_rate: AdamW's step size, which is reached after the first round.
        weight_decay: AdamW's decoupled decay, for the weights and input scales but not the biases.
        batch_size: The number of rows in a batch.
        max_iter: The maximum number of rounds, each of 20 batches.
        random_state: The seed for the initial weights, the batches and the dropout masks.

    Attributes:
        centre_: The mean of each input column.
        layers_: The averaged parameters, as [scales, W_1, b_1, ..., W_(L+1), b_(L+1)].
        n_iter_: The round that `layers_` is from.
    """

    hidden_layer_sizes: Sequence[int] = (128, 128)
    dropout: float = 0.15
    learning_rate: float = 0.004
    weight_decay: float = 0.05
    batch_size: int = 128
    max_iter: int = 200
    random_state: int | None = 0

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        validation: ValidationData | None = None,
        early_stopping_rounds: int = 0,
    ) -> Self:
        """Train for up to `max_iter` rounds.

        Args:
            X: Finite, scaled inputs of shape (rows, columns).
            y: Class labels or scaled values, of shape (rows,).
            sample_weight: Relative row weights, of shape (rows,).
            validation: Held-out rows. The round with the lowest loss on them is kept. Without
                them, the last round is.
            early_stopping_rounds: Stop after this many rounds without a lower validation loss.
        """
        self._check_params()
        X, y, sample_weight = self._validate_fit_input(X, y, sample_weight, np.float32)
        self.centre_ = X.mean(axis=0, dtype=float)
        trainer = _Trainer(self, X, self._encode_targets(y, np.float32), sample_weight)

        best_loss = np.inf
        for round_number in range(1, self.max_iter + 1):
            layers = trainer.run_round()
            loss = -round_number if validation is None else self._compute_loss(layers, validation)
            if round_number == 1 or loss < best_loss:
                best_loss, self.n_iter_, self.layers_ = loss, round_number, layers
            elif round_number - self.n_iter_ >= early_stopping_rounds:
                break
        return self

    def _check_params(self) -> None:
        sizes = self.hidden_layer_sizes
        are_sizes_valid = np.ndim(sizes) == 1 and min(sizes, default=0) >= 1
        check_parameter(
            "hidden_layer_sizes", sizes, are_sizes_valid, "a non-empty list of positive integers"
        )
        check_parameter("dropout", self.dropout, 0 <= self.dropout < 1, "in [0, 1)")
        check_parameter("learning_rate", self.learning_rate, self.learning_rate > 0, "positive")
        check_parameter("weight_decay", self.weight_decay, self.weight_decay >= 0, "at least 0")
        check_parameter("batch_size", self.batch_size, self.batch_size >= 1, "at least 1")
        check_parameter("max_iter", self.max_iter, self.max_iter >= 1, "at least 1")

    def _predict_scores(self, X: np.ndarray) -> np.ndarray:
        return self._compute_scores(self.layers_, X)

    def _compute_loss(self, layers: list[np.ndarray], validation: ValidationData) -> float:
        """Return the weighted sum of log losses or squared errors, over evenly spaced rows."""
        X, y, weights = validation
        rows = slice(None, None, 1 + len(y) // _MAX_VALIDATION_ROWS)
        scores = self._compute_scores(layers, X[rows], np.float32)
        targets = self._encode_targets(y[rows], np.float32)
        losses = (
            -targets * np.log(scores + 1e-9) if is_classifier(self) else (scores - targets) ** 2
        )
        return float(np.sum(losses.T if weights is None else losses.T * weights[rows]))

    def _compute_scores(
        self, layers: list[np.ndarray], X: np.ndarray, dtype: Any = float
    ) -> np.ndarray:
        """Run the forward pass without dropout.

        The default is float64, so that a row's scores are the same alone and in a batch.
        """
        scales, weights, biases = layers[0], layers[1::2], layers[2::2]

        def compute_outputs(block: np.ndarray) -> np.ndarray:
            activations = ((block - self.centre_) * scales).astype(dtype)
            for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
                activations = activations @ weight + bias
                activations *= _compute_sigmoid(activations)
            return np.asarray(activations @ weights[-1] + biases[-1])

        return self._score_in_blocks(compute_outputs, X, _BLOCK_ROWS)


class NetworkClassifier(TabularClassifier, Network):
    """A `Network` with a softmax output, trained on the log loss."""


class NetworkRegressor(TabularRegressor, Network):
    """A `Network` with one linear output, trained on the squared error."""


def _compute_sigmoid(values: np.ndarray) -> np.ndarray:
    """Return (1 + tanh(x / 2)) / 2, which cannot overflow and is faster than SciPy's `expit`."""
    result = np.tanh(values * 0.5)
    result += 1
    result *= 0.5
    return np.asarray(result)


class _Trainer:
    """The state of AdamW for one fit.

    All parameters are in one flat float32 vector, so that an update is a few array operations.
    `layers` and `layer_gradients` are views of `parameters` and `gradient`, in the layout of
    `Network.layers_`.
    """

    def __init__(
        self, network: Network, X: np.ndarray, targets: np.ndarray, weights: np.ndarray | None
    ) -> None:
        self.network, self.X, self.targets = network, X, targets
        self.input_mean = network.centre_.astype(np.float32)
        self.weights = None if weights is None else (weights / weights.mean()).astype(np.float32)
        self.random = np.random.default_rng(network.random_state)
        self.batches, self.step_count = self._generate_batches(), 0
        pool_shape = (_MASK_POOL_BATCHES * network.batch_size, max(network.hidden_layer_sizes))
        is_kept = self.random.random(pool_shape, np.float32) >= network.dropout
        self.masks = is_kept / np.float32(1 - network.dropout)

        self.shapes: list[tuple[int, ...]] = [(X.shape[1],)]
        for shape in pairwise([X.shape[1], *network.hidden_layer_sizes, targets.shape[1]]):
            self.shapes += [shape, shape[1:]]
        self.end_offsets = np.cumsum([np.prod(shape) for shape in self.shapes])
        vectors = np.zeros((4, self.end_offsets[-1]), np.float32)
        self.parameters, self.gradient, self.first_moment, self.second_moment = vectors
        self.layers = self.split_layers(self.parameters)
        self.layer_gradients = self.split_layers(self.gradient)

        self.layers[0][:] = 1
        for layer in self.layers[1::2]:
            layer[:] = self.random.normal(size=layer.shape) / np.sqrt(len(layer))
        self.layers[-2] *= 0.1  # so that the initial predictions are near the target's mean
        target_mean = np.average(targets, axis=0, weights=weights)
        self.layers[-1][:] = np.log(target_mean + 1e-4) if is_classifier(network) else target_mean
        self.average = self.parameters.copy()

    def split_layers(self, vector: np.ndarray) -> list[np.ndarray]:
        """Return views of a flat vector, in the layout of `Network.layers_`."""
        parts = np.split(vector, self.end_offsets[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def _generate_batches(self) -> Iterator[np.ndarray]:
        """Yield row indices without end. Each epoch is shuffled, and drops its incomplete batch."""
        size = min(self.network.batch_size, len(self.X))
        while True:
            order = self.random.permutation(len(self.X))
            yield from order[: len(order) // size * size].reshape(-1, size)

    def run_round(self) -> list[np.ndarray]:
        """Train for one round, and return a copy of the averaged parameters."""
        for _ in range(_STEPS_PER_ROUND):
            self.compute_gradient(next(self.batches))
            self._update_parameters()
        return self.split_layers(self.average.copy())

    def compute_gradient(self, rows: np.ndarray) -> None:
        """Set `gradient` to that of the batch's mean weighted loss, by backpropagation."""
        scales, weights, biases = self.layers[0], self.layers[1::2], self.layers[2::2]
        centred = self.X[rows] - self.input_mean
        inputs, derivatives = [centred * scales], []
        for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
            preactivations = inputs[-1] @ weight + bias
            start = self.random.integers(len(self.masks) - len(rows))
            mask = self.masks[start : start + len(rows), : len(bias)]
            sigmoid = _compute_sigmoid(preactivations)
            activations = preactivations * sigmoid
            inputs.append(activations * mask)
            derivatives.append((sigmoid + activations * (1 - sigmoid)) * mask)
        outputs = inputs[-1] @ weights[-1] + biases[-1]
        if outputs.shape[1] > 1:
            outputs = softmax(outputs, axis=1)

        error = (outputs - self.targets[rows]) / len(rows)  # dloss/df, for either loss
        if self.weights is not None:
            error *= self.weights[rows, None]
        for index in reversed(range(len(weights))):
            np.matmul(inputs[index].T, error, out=self.layer_gradients[1 + 2 * index])
            error.sum(axis=0, out=self.layer_gradients[2 + 2 * index])
            error = error @ weights[index].T
            error *= derivatives[index - 1] if index else centred
        error.sum(axis=0, out=self.layer_gradients[0])

    def _update_parameters(self) -> None:
        """Take AdamW's step t for the gradient g, and update the moving average.

            m = beta_1 m + g,    v = beta_2 v + g^2,    c_i = (1 - beta_i^t) / (1 - beta_i)
            parameters -= rate * min(1, t / 20) * (m / c_1) / ((sqrt(v) + 1e-6) / sqrt(c_2))
            weights *= 1 - rate * weight_decay
            average += max(1 / 50, 4 / (t + 8)) * (parameters - average)

        m and v are decayed sums, and dividing by c_i makes them Adam's bias-corrected means. This
        is half of the training time, so it works in place and overwrites `gradient`.
        """
        self.step_count += 1
        step, rate, scratch = self.step_count, self.network.learning_rate, self.gradient
        self.first_moment *= _BETA_1
        self.first_moment += scratch
        self.second_moment *= _BETA_2
        self.second_moment += np.square(scratch, out=scratch)
        corrections = [(1 - beta**step) / (1 - beta) for beta in (_BETA_1, _BETA_2)]
        np.sqrt(self.second_moment, out=scratch)
        scratch += 1e-6
        np.divide(self.first_moment, scratch, out=scratch)
        scratch *= rate * min(1, step / _STEPS_PER_ROUND) * corrections[1] ** 0.5 / corrections[0]
        self.layer_gradients[0] *= _SCALES_RATE_FACTOR  # a view of `scratch`
        self.parameters -= scratch

        decay = rate * self.network.weight_decay
        self.layers[0] *= 1 - decay * _SCALES_RATE_FACTOR
        for layer in self.layers[1::2]:
            layer *= 1 - decay
        np.subtract(self.parameters, self.average, out=scratch)
        scratch *= max(1 / _AVERAGING_STEPS, 4 / (step + 8))  # a shorter window in the first steps
        self.average += scratch
