"""Small tables for the tests of feature steps."""

import numpy as np
import pandas as pd

from tabstudy.core.table import Table
from tabstudy.features.sets import Features


def make_table(frame, target=0.0, fold_groups=None, classes=(), period=None):
    """Wrap `frame` in a Table. By default, each row is its own fold group."""
    rows = pd.DataFrame(
        {"target": target, "fold_group": frame.index if fold_groups is None else fold_groups}
    )
    return Table(frame, rows.assign(period=period), list(classes), [], [], period is not None)


def make_shops(row_count=3_000):
    """Return features and a target that has a shop-by-week interaction and no main effect."""
    random = np.random.RandomState(0)
    shop, week = random.randint(20, size=(2, row_count))
    frame = pd.DataFrame({"shop": pd.Categorical(shop.astype(str)), "week": week.astype(float)})
    noise = {f"x{index}": random.randint(4, size=row_count) / 2 for index in range(5)}
    return frame.assign(**noise), random.randn(20, 20)[shop, week] + random.randn(row_count) / 2


def fit_crosses(table, monotone=None):
    """Return a fitted feature set with one `crosses` step, and its training matrix."""
    features = Features({"crosses": {"kind": "crosses"}}, "native")
    return features, features.fit_transform(table, 0, monotone)
