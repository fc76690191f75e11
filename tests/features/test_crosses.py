import numpy as np
import pytest

from tabstudy.features.sets import Features
from tests.features.tables import fit_crosses, make_shops, make_table


@pytest.fixture(scope="module", params=[(), ("no", "yes")], ids=["regression", "binary"])
def crossed(request):
    """Features fitted on 4,500 rows, their mean target, and 500 new rows with their signal."""
    frame, y = make_shops(5_000)
    target = (y > 0).astype(int) if request.param else y
    features, _ = fit_crosses(make_table(frame[:4_500], target[:4_500], classes=request.param))
    return features, target[:4_500].mean(), frame[4_500:], y[4_500:]


def test_finds_interaction(crossed):
    features, _, frame, y = crossed
    assert np.corrcoef(features.apply_steps(frame)["shop × week_cross"], y)[0, 1] > 0.7


def test_unseen_combination_gets_overall_mean(crossed):
    features, expected, frame, _ = crossed
    unseen = features.apply_steps(frame[:1].assign(week=99.0))["shop × week_cross"]
    assert unseen.item() == pytest.approx(expected)


@pytest.mark.parametrize("has_main_effects", [False, True])
def test_no_cross_without_interaction(has_main_effects):
    frame, y = make_shops()
    noise = np.random.RandomState(1).permutation(y)
    target = noise + frame["week"] / 5 + frame["x0"] if has_main_effects else noise
    features, matrix = fit_crosses(make_table(frame, target))
    assert matrix.shape == frame.shape == features.transform(frame).shape


@pytest.mark.parametrize("split", ["fold_groups", "period"])
def test_no_cross_confined_to_one_fold(split):
    frame, y = make_shops()
    values = frame["shop"].cat.codes if split == "fold_groups" else frame["week"]
    features, _ = fit_crosses(make_table(frame, y, **{split: values}))
    assert features.steps["crosses"].crosses_ == []


def test_skips_constrained_column():
    frame, y = make_shops()
    features, _ = fit_crosses(make_table(frame, y), monotone={"week": "increasing"})
    assert not any("week" in name for name in features.steps["crosses"].output_names_)


def test_drops_only_crossed_columns():
    frame, y = make_shops()
    features = Features({"crosses": {"kind": "crosses", "keep": False}}, "native")
    features.fit_transform(make_table(frame, y), 0)
    assert set(frame) - set(features.apply_steps(frame)) == {"shop", "week"}
