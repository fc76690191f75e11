"""The report's intervals and tests on rows in few groups and in time series."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from tabstudy.core.table import Table
from tabstudy.report.parts import uncertainty
from tabstudy.report.parts.association import compute_associations
from tabstudy.report.topics.answer import build_answer
from tests.report.cases import build_evidence
from tests.simulation import assert_rate_at_most, simulate_groups, simulate_series
from tests.support import generate_frame, make_model_config

dependent_rows = pytest.mark.parametrize(
    "simulate",
    [
        partial(simulate_groups, group_count=15, group_size=20, correlation=0.7),
        partial(simulate_series, period_count=300, autocorrelation=0.8),
    ],
    ids=["groups", "series"],
)


@dependent_rows
@pytest.mark.parametrize(
    ("estimate", "expected"), [(uncertainty.estimate_mean, 0), (uncertainty.estimate_rate, 0.5)]
)
def test_interval_coverage(simulate, estimate, expected):
    rng, misses = np.random.default_rng(0), []
    for _ in range(200):
        values, design = simulate(rng)
        _, low, high = estimate(values > 0 if expected else values, design)
        misses.append(not low < expected < high)
    assert_rate_at_most(misses, 0.05)


def is_related(rng, simulate, slope):
    (column, design), (error, _) = simulate(rng), simulate(rng)
    rows = pd.DataFrame({"target": slope * column + error, "group": design.groups})
    forward = design.periods is not None
    rows["period"] = design.periods if forward else 0.0
    table = Table(pd.DataFrame({"a": column}), rows, [], [], [], forward)
    return compute_associations(table)["related"].item()


@dependent_rows
def test_false_association_rate(simulate):
    rng = np.random.default_rng(0)
    assert_rate_at_most([is_related(rng, simulate, 0) for _ in range(60)], 0.05)


@dependent_rows
def test_real_association_is_detected(simulate):
    rng = np.random.default_rng(0)
    assert sum(is_related(rng, simulate, 2) for _ in range(10)) >= 9


def test_time_split_widens_score_interval():
    error, design = simulate_series(np.random.default_rng(0), 1500, 0.95)
    frame = generate_frame(0, 1500).assign(day=design.periods, y=lambda rows: rows["a"] + error)
    settings = {"time": "day", "split": {"by": "time"}, "metrics": ["mae"]}
    inputs = build_evidence(frame, models={"ridge": make_model_config("ridge")}, **settings)
    independent = replace(inputs, table=replace(inputs.table, forward=False))
    wide, narrow = (
        np.ptp(variant.estimates["ridge", "mae"].interval) for variant in (inputs, independent)
    )
    assert wide > 2 * narrow


def test_answer_gives_no_verdict_on_three_groups():
    frame = generate_frame().assign(site=np.array(list("uvw"))[np.arange(400) % 3])
    models = {name: make_model_config(name) for name in ("baseline", "linear")}
    inputs = build_evidence(frame, ["site"], group="site", split={"by": "random"}, models=models)
    assert build_answer(inputs).cards[2].headline.startswith("No verdict against")
