"""False alarm rates and power of `monitor` on rows in groups and in time series."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import tabstudy
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.preparation.group_sketch import estimate_group_overlap, sketch_groups
from tabstudy.serving import monitoring
from tabstudy.serving.dependence import NewSample
from tabstudy.serving.distributions import Distribution
from tabstudy.serving.reference import Reference
from tests.simulation import assert_rate_at_most, simulate_groups, simulate_series
from tests.support import evaluate_frame, make_model_config

MODELS = {"linear": make_model_config("linear_regression")}
dependent_rows = pytest.mark.parametrize(
    "simulate",
    [
        partial(simulate_groups, group_size=8, correlation=1),
        partial(simulate_groups, group_size=8, correlation=0.5),
        lambda random, size: simulate_series(random, 3 * size, 0.8),
    ],
    ids=["constant_in_group", "correlated_in_group", "series"],
)


def compute_shift(random, simulate, offset=0, stores_dependence=True):
    (old, old_design), (new, new_design) = simulate(random, 200), simulate(random, 100)
    reference = Distribution.from_column(pd.Series(old), old_design if stores_dependence else None)
    return reference.measure_shift(pd.Series(new + offset), NewSample(new_design))


@dependent_rows
@pytest.mark.parametrize("stores_dependence", [True, False], ids=["format_3", "format_2"])
def test_false_alarm_rate(simulate, stores_dependence):
    random = np.random.default_rng(0)
    shifts = [compute_shift(random, simulate, 0, stores_dependence) for _ in range(150)]
    assert_rate_at_most([shift.p_value < 0.01 for shift in shifts], 0.01)


@dependent_rows
def test_drift_is_detected(simulate):
    random = np.random.default_rng(0)
    assert sum(compute_shift(random, simulate, 1.5).p_value < 0.01 for _ in range(20)) >= 19


@pytest.mark.parametrize("filler", [0, np.nan])
@pytest.mark.parametrize("share", [0.02, 0.07])
@pytest.mark.parametrize("factor", [1, 3])
def test_sparse_column_drifts_with_its_other_values(filler, share, factor):
    random = np.random.default_rng(0)
    old, new = np.where(
        random.random((2, 3000)) < share, random.lognormal(1, 0.5, (2, 3000)), filler
    )
    sample = NewSample(SamplingDesign(np.arange(3000)))
    shift = Distribution.from_column(pd.Series(old)).measure_shift(pd.Series(new * factor), sample)
    assert (shift.stability_index >= 0.1 and shift.p_value < 0.01) == (factor == 3)


def test_edges_are_no_values_of_single_rows():
    values = np.random.default_rng(0).normal(size=101)
    edges = Distribution.from_column(pd.Series(values)).edges
    assert len(edges) == 9
    assert not np.isin(edges, values).any()


def make_customers(seed, count=100):
    random = np.random.default_rng(seed)
    a, b, error = (simulate_groups(random, count, 8, 0.95)[0] for _ in range(3))
    customers = [f"{seed}-{index // 8}" for index in range(8 * count)]
    return pd.DataFrame({"customer": customers, "a": a, "b": b, "y": a + error / 2})


def make_shops(seed, first_day=0, day_count=150):
    """Return the days of the same six shops, whose levels of `a` differ widely."""
    random = np.random.default_rng(seed)
    a, error = (
        np.tile(simulate_series(random, day_count, 0.6)[0], 6) + random.normal(size=6 * day_count)
        for _ in range(2)
    )
    a += np.arange(6).repeat(day_count)
    columns = {"shop": np.repeat(list("uvwxyz"), day_count), "a": a, "y": a + error}
    return pd.DataFrame(columns).assign(day=np.tile(np.arange(day_count) + first_day, 6))


def load_monitor(study):
    """Return a function from a frame to its `monitor.Scoring`."""
    directory = study.saved()
    champion, reference = tabstudy.load(directory), Reference.load(directory, "It")
    return lambda frame: monitoring.ScoredFile(champion, reference, champion.reader.read(frame))


def describe_frame(study, score_frame, frame):
    return "\n".join(monitoring.describe_file("new.csv", score_frame(frame), study.study.task))


@pytest.fixture(scope="module")
def customers():
    settings = {"group": "customer", "split": {"by": "group"}, "models": MODELS}
    study = evaluate_frame(make_customers(0, 200), ["customer"], **settings)
    return partial(describe_frame, study, load_monitor(study))


@pytest.fixture(scope="module")
def shops():
    settings = {"group": "shop", "time": "day", "split": {"by": "time"}, "models": MODELS}
    study = evaluate_frame(make_shops(0, day_count=400), **settings)
    return partial(describe_frame, study, load_monitor(study))


@pytest.mark.parametrize("dropped", [[], ["customer"]])
def test_new_customers_raise_no_alarm(customers, dropped):
    reports = [customers(make_customers(seed).drop(columns=dropped)) for seed in range(1, 7)]
    assert not any("columns drifted" in report or "**moved**" in report for report in reports)


def test_shifted_customers_raise_alarm(customers):
    report = customers(make_customers(1).eval("a = a + 1\ny = y + 1"))
    assert "1 of 2 columns drifted" in report
    assert report.count("**moved**") == 2


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (make_customers(1, 4), "An interval needs 5 groups, and the new rows have 4."),
        (make_customers(1).drop(columns="customer"), "An interval needs `customer` in the file"),
    ],
)
def test_interval_requirements(customers, frame, expected):
    report = customers(frame)
    assert expected in report
    assert report.endswith("|  |")


@pytest.mark.parametrize("offset", [0, 2])
def test_known_series_do_not_mask_drift(shops, offset):
    report = shops(make_shops(1, first_day=400).eval(f"a = a + {offset}"))
    assert ("columns drifted" in report) == bool(offset)


@pytest.mark.parametrize(("first_group", "expected"), [(0, 1), (10, 0.8), (50, 0)])
def test_group_overlap(first_group, expected):
    frames = (pd.DataFrame({"g": np.arange(400) // 8 + start}) for start in (0, first_group))
    overlap = estimate_group_overlap(*(sketch_groups(frame.astype("str"), "g") for frame in frames))
    assert overlap == pytest.approx(expected, abs=0.1)


def test_sketch_omits_rare_groups():
    assert sketch_groups(pd.DataFrame({"g": list("aaaabbbb")}), "g") == []


def test_copied_rows_raise_no_alarm():
    def make_copies(seed):
        return make_customers(seed).groupby("customer").transform("first")

    study = evaluate_frame(make_copies(0), split={"by": "group"}, models=MODELS)
    assert "has drifted" in describe_frame(study, load_monitor(study), make_copies(1))
