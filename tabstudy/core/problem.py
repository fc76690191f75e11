"""The settings that decide a study's prepared table: its target, columns and split."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from tabstudy.core import limits
from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import check_name
from tabstudy.core.section import FoldCount, Name, Proportion, Section, Seed


class Split(Section):
    """How rows are assigned to the test set and to folds."""

    by: Literal["files", "random", "group", "time"] = "random"
    test_size: Proportion = 0.2
    stratify: bool = False
    deduplicate: bool = False
    folds: FoldCount = 5
    seed: Seed = 42
    gap: NonNegativeInt = 0
    allow: str = ""  # the user's reason for allowing a group or time on both sides of the split


class Lags(Section):
    """The settings of the lag features. `horizon` is in periods."""

    horizon: PositiveInt
    series: list[str] = []  # columns that identify a series, in addition to the study's group


class Problem(Section):
    """The part of a study that decides its prepared table."""

    dataset: Name
    target: str
    classes: list[str] = []
    cut: bool = False
    drop: list[str] = []
    group: str | None = None
    time: str | list[str] | None = None
    weight: str | None = None
    history: list[str] = []
    lags: Lags | None = None
    split: Split = Field(default_factory=Split)
    allow: dict[str, Annotated[str, Field(min_length=1)]] = {}

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        limits.check_limit(limits.MAX_CLASSES, len(self.classes), "classes")
        if len(self.classes) == 1 or len(set(self.classes)) < len(self.classes):
            raise ValueError(
                "classes needs two or more different labels, or none for regression; "
                f"got {self.classes}."
            )
        if self.cut and not self.classes:
            raise ValueError("cut needs classes; got none.")
        if self.split.stratify and not self.classes:
            raise ValueError("split.stratify needs classes; got none.")
        if self.split.stratify and (self.cut or self.split.by not in ("random", "group")):
            raise ValueError(
                "split.stratify is for a split at random or by group, of a target that is not cut."
            )
        if self.split.by != "time" and (self.lags or self.split.gap):
            raise ValueError(f"lags and split.gap need a split by time; got {self.split.by}.")
        if self.lags and self.lags.horizon <= self.split.gap:
            raise ValueError(
                "lags.horizon must be greater than split.gap, since later labels are not yet "
                f"known; got {self.lags.horizon} and {self.split.gap}."
            )
        if self.split.by == "time" and not self.time:
            raise ValueError("a split by time needs the time key.")
        if self.history and (self.group is None or not self.time):
            raise ValueError("history needs the group and time keys.")
        return self

    @property
    def time_columns(self) -> list[str]:
        return [self.time] if isinstance(self.time, str) else self.time or []

    @property
    def series_columns(self) -> list[str]:
        """The columns that identify a time series, for the lag features."""
        return [name for name in (self.group, *(self.lags.series if self.lags else ())) if name]

    def list_predictors(self, dataset: Dataset) -> list[str]:
        """Return the columns that models may read."""
        # With lags, the group is a predictor, since a series occurs in both training and test rows.
        excluded = {self.target, None if self.lags else self.group, self.weight, *self.drop}
        return [
            name
            for name, column in dataset.columns.items()
            if column.type != "id" and name not in excluded
        ]

    def describe_mismatch(self, dataset: Dataset) -> str | None:
        """Return a message that says why these settings do not fit `dataset`, or None.

        Raises:
            ConfigError: `weight` or `lags.series` names an unknown column.
        """
        expected_type = "category" if self.classes and not self.cut else "number"
        if dataset.columns[self.target].type != expected_type:
            return (
                f'the target "{self.target}" must be a {expected_type} column, to match classes '
                f"and cut; got type {dataset.columns[self.target].type}."
            )
        for name in self.time_columns:
            if dataset.columns[name].type not in ("number", "date", "month", "time"):
                return f'the time column "{name}" must be a number, date, month or time.'
        for name in self.series_columns:
            check_name("column", name, dataset.columns, "lags.series")
        if self.target in (*self.series_columns, *self.time_columns):
            return "the target cannot also be the group or the time."
        if self.weight is not None:
            check_name("column", self.weight, dataset.columns, "weight")
            if dataset.columns[self.weight].type != "number" or self.weight == self.target:
                return f'the weight "{self.weight}" must be a number column, and not the target.'
        if self.split.by == "files" and "test" not in dataset.files:
            return "a split by files needs a test file in the data set."
        if "test" in dataset.files and (self.split.by == "random" or self.split.stratify):
            return (
                "the data set has a test file, so its test rows are not drawn at random. Set "
                "split.by to files, group or time, with no stratify, or take the file out."
            )
        if not self.list_predictors(dataset):
            return "no column is left to predict from."
        return None
