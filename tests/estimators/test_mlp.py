import numpy as np
import pytest
from sklearn.metrics import log_loss

from tabstudy.estimators.mlp import NetworkClassifier, NetworkRegressor, _Trainer

RANDOM = np.random.RandomState(0)
X = RANDOM.randn(1_200, 4)


def test_gradient_matches_finite_differences():
    rows, y, weights = X[:40], np.arange(40) % 3, RANDOM.rand(40)
    network = NetworkClassifier([5, 3], dropout=0, batch_size=40, max_iter=1).fit(rows, y)
    trainer = _Trainer(network, rows.astype(np.float32), np.eye(3, dtype="f4")[y], weights)
    trainer.parameters[:] = RANDOM.randn(len(trainer.parameters))
    trainer.compute_gradient(np.arange(40))

    def compute_loss(parameters):
        network.layers_ = trainer.split_layers(parameters)
        return log_loss(y, network.predict_proba(rows), sample_weight=weights)

    steps = np.eye(len(trainer.parameters)) * 1e-5
    expected = [
        (compute_loss(trainer.parameters + s) - compute_loss(trainer.parameters - s)) / 2e-5
        for s in steps
    ]
    np.testing.assert_allclose(trainer.gradient, expected, atol=1e-4)


def test_learns_interaction():
    y = X[:, 0] * X[:, 1]
    assert NetworkRegressor(max_iter=30).fit(X[:1_000], y[:1_000]).score(X[1_000:], y[1_000:]) > 0.9


def test_early_stopping_keeps_best_round():
    y = RANDOM.randint(2, size=len(X))
    stopped = NetworkClassifier().fit(
        X[:200], y[:200], None, (X[200:], y[200:], None), early_stopping_rounds=5
    )
    assert stopped.n_iter_ < 10
    refitted = NetworkClassifier(max_iter=stopped.n_iter_).fit(X[:200], y[:200])
    np.testing.assert_array_equal(stopped.predict_proba(X), refitted.predict_proba(X))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden_layer_sizes", []),
        ("hidden_layer_sizes", [8, 0]),
        ("hidden_layer_sizes", 8),
        ("dropout", 1),
        ("learning_rate", 0),
        ("weight_decay", -1),
        ("batch_size", 0),
        ("max_iter", 0),
    ],
)
def test_invalid_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be ") as error:
        NetworkRegressor(**{name: value}).fit(X, X[:, 0])
    assert str(error.value).endswith(f"; got {value}.")
