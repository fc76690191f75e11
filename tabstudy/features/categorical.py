"""Steps for categorical columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudy.core.columns import Columns
from tabstudy.core.levels import encode_levels, find_frequent_labels, learn_levels
from tabstudy.core.table import Table
from tabstudy.features.step import Step


@dataclass(kw_only=True, eq=False, repr=False)
class Rare(Step):
    """Merge categories below `share` of the rows or below five rows, and unseen ones, into one."""

    reads = ("category",)
    share: float = 0.01

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        self.levels_ = {}
        for name, column in frame.items():
            frequencies = column.value_counts(sort=False) / len(column)
            self.levels_[name] = [
                label
                for label in find_frequent_labels(column)
                if frequencies[label] >= self.share and label != "(rare)"
            ]

    def make(self, frame: pd.DataFrame) -> Columns:
        outputs = {}
        for name, levels in self.levels_.items():
            codes = encode_levels(frame[name], levels)
            codes[(codes < 0) & frame[name].notna()] = len(levels)
            outputs[name] = pd.Categorical.from_codes(codes, [*levels, "(rare)"])
        return outputs


@dataclass(kw_only=True, eq=False, repr=False)
class Ordinal(Step):
    """Encode categories as integers, in sorted order. The pooled level has the last code."""

    reads = ("category",)

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        self.levels_ = {name: learn_levels(column) for name, column in frame.items()}

    def make(self, frame: pd.DataFrame) -> Columns:
        codes = {name: encode_levels(frame[name], levels) for name, levels in self.levels_.items()}
        return {name: np.where(code < 0, np.nan, code) for name, code in codes.items()}
