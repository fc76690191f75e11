from tabstudy.config.derived import derive_inputs, derive_runs

STUDY = {"dataset": "d", "models": {"a;touch x": {}, "../b": {}, "valid": {}}}
PARAMS = {"datasets": {"d": {}, "$(x)": {}}, "studies": {"s": STUDY, "`x`": STUDY}}


def test_runs_omit_names_unsafe_in_shell():
    assert list(derive_runs(PARAMS)) == ["s-valid"]


def test_inputs_omit_names_unsafe_in_shell():
    assert list(derive_inputs(PARAMS)) == ["d"]
