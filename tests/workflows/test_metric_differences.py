import pytest

from tabstudy.evaluation.scoring import round_score
from tabstudy.workflows.metric_differences import find_differences, is_close_or_rounded
from tests.support import evaluate_frame, generate_frame, make_model_config


@pytest.mark.parametrize(
    ("metric", "recorded", "actual", "is_match"),
    [
        ("rmse", 0.00046, 0.00092, False),
        ("rmse", 0.001, 0.00104, False),
        ("rmse", 0.0, 0.00092, False),
        ("mae", 4.6e-14, 9.2e-14, False),
        ("average_precision", 0.00046, 0.00092, False),
        ("rmse", 0.00092, 0.0009201, True),
        ("rmse", 9200.0, 9201.0, True),
        ("log_loss", 0.1, 0.1001, True),
        ("r2", 0.0001, -0.0002, True),
        ("r2", 0.0001, 0.003, False),
        ("r2", -50.0, -50.05, True),
        ("train", 100_000, 100_001, False),
    ],
)
def test_tolerance(metric, recorded, actual, is_match):
    differences = list(find_differences({"cv": {metric: recorded}}, {"cv": {metric: actual}}))
    assert (not differences) == is_match


@pytest.mark.parametrize(("recorded", "is_match"), [(0.0123, True), (0.0124, False)])
def test_score_rounded_to_four_decimals(recorded, is_match):
    assert is_close_or_rounded("rmse", recorded, 0.01234) == is_match


@pytest.mark.parametrize(
    ("metric", "value", "expected"),
    [
        ("rmse", 123.456789, 123.4568),
        ("rmse", 0.0123456, 0.01235),
        ("rmse", 1.23456e-13, 1.235e-13),
        ("r2", -2e-16, 0.0),
    ],
)
def test_round_score(metric, value, expected):
    assert round_score(metric, value) == expected


def test_champion_is_independent_of_target_unit():
    frame = generate_frame(classes=0).assign(y=lambda frame: frame["y"] * 1e-12)
    models = {"baseline": make_model_config("baseline"), "ridge": make_model_config("ridge")}
    assert evaluate_frame(frame, metrics=["rmse"], models=models).result.champion != "baseline"
