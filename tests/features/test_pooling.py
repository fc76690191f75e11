import numpy as np
import pandas as pd
import pytest

from tabstudy.core.levels import POOLED_LEVEL, encode_levels, learn_levels
from tabstudy.features.encoding import Encoder
from tabstudy.features.sets import build_step
from tests.features.tables import fit_crosses, make_shops, make_table


@pytest.mark.parametrize(
    ("labels", "levels", "indices"),
    [
        ("aaaaabbbbc", ["a", POOLED_LEVEL], [0, 1, 1, -1]),
        ("aaaaabbbb", ["a"], [0, -1, -1, -1]),
        ("abcde", [POOLED_LEVEL], [0, 0, 0, -1]),
    ],
)
def test_rare_and_unseen_labels_share_a_level(labels, levels, indices):
    assert learn_levels(pd.Series(list(labels), dtype="category")) == levels
    new_labels = pd.Series(["a", "b", "new", None], dtype="category")
    assert encode_levels(new_labels, levels).tolist() == indices


def test_target_encoding_stores_no_rare_number():
    frame = pd.DataFrame({"x": [1.0] * 5 + [2.0] * 4})
    step = build_step({"kind": "target", "columns": ["x"], "smooth": 0})
    step.fit_transform(frame, make_table(frame, np.array([0.0] * 5 + [9.0] * 4)))
    assert step.learnt_["x"][0].tolist() == [1]
    assert step.transform(frame)["x_target"].tolist() == [0] * 5 + [4] * 4


def test_crosses_store_no_rare_combination():
    frame, target = make_shops()
    features, _ = fit_crosses(make_table(frame, target))
    row_counts = frame.groupby(["shop", "week"]).size()
    keys = features.steps["crosses"].learnt_["shop × week"][0]
    assert len(keys) == (row_counts >= 5).sum() < len(row_counts)


@pytest.mark.parametrize("row_count", [4, 13, 40, 401])
def test_spline_knots_are_not_values_of_rows(row_count):
    frame = pd.DataFrame({"x": np.random.RandomState(0).randn(row_count)})
    pieces = Encoder("splines").fit(frame).pieces_
    assert len(pieces) == {4: 0, 13: 0, 40: 7, 401: 12}[row_count]
    assert not np.isin(pieces[:, 1:3], frame["x"]).any()
