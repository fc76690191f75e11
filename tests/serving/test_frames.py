import pytest

import tabstudy
from tabstudy.core.errors import TabstudyError
from tests.support import evaluate_frame, generate_frame

ROWS = generate_frame(0).drop(columns="y").iloc[1:4]


@pytest.fixture(scope="module")
def model():
    return tabstudy.load(evaluate_frame(generate_frame(0)).saved())


@pytest.mark.parametrize("orient", ["list", "series", "dict", "records"])
def test_dict_layouts_match_frame(model, orient):
    assert list(model.predict(ROWS.to_dict(orient))) == list(model.predict(ROWS))


def test_unequal_columns_are_refused(model):
    with pytest.raises(TabstudyError, match="same length"):
        model.predict({"a": [1, 2], "b": [1], "kind": ["red"]})


def test_list_in_record_is_refused(model):
    with pytest.raises(TabstudyError, match='"a" holds a collection'):
        model.predict({"A": [1, 2], "b": 1, "kind": "red"})


def test_list_under_unused_key_is_ignored(model):
    record = ROWS.iloc[0].to_dict()
    assert model.predict(record | {"tags": ["x", "y"]}) == model.predict(record)
