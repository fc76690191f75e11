from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabstudy.core.errors import ConfigError
from tabstudy.features.sets import Features
from tests.features.tables import make_table


def make_loans(row_count=2_000):
    random = np.random.RandomState(0)
    names = ["debt", "income", "asked", "given", "age", "term"]
    return pd.DataFrame(random.lognormal(size=(row_count, 6), sigma=0.5), columns=names)


def fit_arithmetic(table, monotone=None, **options):
    features = Features({"pairs": {"kind": "arithmetic", **options}}, "native")
    features.fit_transform(table, 0, monotone)
    return features


def get_first_pair(features):
    first, operator, second = features.steps["pairs"].pairs_[0]
    return {first, second}, operator


@pytest.fixture(scope="module")
def ratio_features():
    frame = make_loans()
    is_late = (frame["debt"] / frame["income"]).between(0.8, 1.3).astype(int)
    return fit_arithmetic(make_table(frame, is_late, classes=("no", "yes")), most=1)


def test_finds_ratio(ratio_features):
    assert get_first_pair(ratio_features) == ({"debt", "income"}, "/")


def test_undefined_ratio_is_missing(ratio_features):
    frame = make_loans()[:3].assign(debt=[2, 0, np.nan], income=[2, 0, 1])
    ratios = ratio_features.apply_steps(frame)[ratio_features.steps["pairs"].output_names_[0]]
    np.testing.assert_array_equal(ratios, [1, np.nan, np.nan])


def test_search_uses_row_weights():
    frame = make_loans()
    is_counted = frame.index % 4 == 0
    target = np.where(
        is_counted,
        (frame["asked"] - frame["given"]).abs(),
        9 * np.sin(4 * frame["age"] * frame["term"]),
    )
    table = make_table(frame, target)
    assert get_first_pair(fit_arithmetic(table)) == ({"age", "term"}, "*")
    weighted = replace(table, rows=table.rows.assign(weight=np.where(is_counted, 1, 1e-4)))
    assert get_first_pair(fit_arithmetic(weighted)) == ({"asked", "given"}, "-")


@pytest.mark.parametrize("target", [np.random.RandomState(1).randn(2_000), 1.0])
def test_noise_gives_few_pairs(target):
    frame = make_loans().assign(constant=1.0, empty=np.nan)
    assert len(fit_arithmetic(make_table(frame, target)).steps["pairs"].output_names_) <= 3


def test_skips_constrained_column():
    frame = make_loans()
    table = make_table(frame, frame["debt"] / frame["income"])
    assert "debt" not in fit_arithmetic(table, {"debt": "increasing"}).steps["pairs"].columns_


def test_rejects_named_constrained_column():
    frame = make_loans()
    table = make_table(frame, frame["debt"] / frame["income"])
    with pytest.raises(ConfigError, match='not monotone in "debt"'):
        fit_arithmetic(table, {"debt": "increasing"}, columns=["debt", "income"])
