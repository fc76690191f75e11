"""Steps for columns of any type: selection and imputation."""

from dataclasses import dataclass

import pandas as pd

from tabstudy.core.columns import Columns
from tabstudy.core.levels import find_frequent_labels
from tabstudy.core.table import Table
from tabstudy.features.step import Step, get_column_type


@dataclass(kw_only=True, eq=False, repr=False)
class Drop(Step):
    """Drop the selected columns."""

    reads = ("number", "category", "text")
    keep: bool = False

    def make(self, frame: pd.DataFrame) -> Columns:
        return {}


@dataclass(kw_only=True, eq=False, repr=False)
class Select(Drop):
    """Drop every other column."""

    def select_columns(self, frame: Columns) -> list[str]:
        retained = super().select_columns(frame)
        return [name for name in frame if name not in retained]


@dataclass(kw_only=True, eq=False, repr=False)
class History(Step):
    """Let the feature set read the history columns, which prepare has derived."""

    def select_columns(self, frame: Columns) -> list[str]:
        return []


@dataclass(kw_only=True, eq=False, repr=False)
class Impute(Step):
    """Impute the median, or the most frequent category if at least five rows hold it."""

    reads = ("number", "category")
    is_monotone = True

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        self.fills_: dict[str, float | str] = {}
        for name, column in frame.items():
            if get_column_type(column) == "number" and column.notna().any():
                self.fills_[name] = float(column.median())
            elif get_column_type(column) == "category" and find_frequent_labels(column):
                self.fills_[name] = str(column.mode()[0])

    def make(self, frame: pd.DataFrame) -> Columns:
        outputs = {}
        for name, fill in self.fills_.items():
            column = frame[name]
            if isinstance(fill, str) and fill not in column.cat.categories:
                column = column.cat.add_categories(fill)
            outputs[name] = column.fillna(fill)
        return outputs
