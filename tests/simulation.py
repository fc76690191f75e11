"""Seeded standard normal values with known dependence, for tests of error rates."""

import numpy as np
from scipy.signal import lfilter
from scipy.stats import binom

from tabstudy.evaluation.sampling_design import SamplingDesign

_BURN_IN = 100


def simulate_groups(random, group_count, group_size, correlation):
    """Return values with this intraclass correlation, and their design."""
    groups = np.arange(group_count).repeat(group_size)
    shared, individual = random.normal(size=group_count)[groups], random.normal(size=len(groups))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * individual, SamplingDesign(
        groups
    )


def simulate_series(random, period_count, autocorrelation):
    """Return an AR(1) series with one row per period, and its design."""
    innovations = random.normal(size=period_count + _BURN_IN) * np.sqrt(1 - autocorrelation**2)
    values = lfilter([1], [1, -autocorrelation], innovations)[_BURN_IN:]
    return values, SamplingDesign(np.arange(period_count), np.arange(period_count, dtype=float))


def assert_rate_at_most(events, rate):
    """Fail if a one-sided binomial test at 1% finds `events` more frequent than `rate`."""
    assert sum(events) <= binom.ppf(0.99, len(events), rate)
