"""The prepare stage's summary of a study's data, for the report and the saved champion."""

from typing import Literal

from tabstudy.core.dataset import Dataset
from tabstudy.core.derivation import Derivation
from tabstudy.core.problem import Problem
from tabstudy.core.schema import Schema
from tabstudy.core.section import Section


class Changes(Section):
    """How many of a column's cells cleaning changed, by cause."""

    blank: int = 0
    placeholder: int = 0
    unreadable: int = 0
    out_of_range: int = 0
    repaired: int = 0  # stray characters removed, or a spelling merged with another
    converted: int = 0  # parsed from a format: a unit, a currency, a percent sign, thousands


class Derived(Section):
    """A feature that is not a column of the file."""

    origin: str
    meaning: str


class Finding(Section):
    """One result of the leak audit. A target, group or time leak has a `culprit`."""

    kind: Literal["target", "group", "time", "identity", "repeats"]
    columns: list[str]
    evidence: str
    culprit: str | None = None
    allowed: str | None = None

    @property
    def is_blocking(self) -> bool:
        """Whether this is a leak that the study does not allow, which fails the prepare stage."""
        return self.culprit is not None and self.allowed is None


class Summary(Section):
    """The settings, learned schema, cleaning counts and audit of one prepared table."""

    dataset: Dataset
    problem: Problem
    reading: Schema | None = None  # these two are absent from a model of format 1
    derivation: Derivation | None = None
    rows: dict[str, int]  # read, dropped by cause, train and test
    changes: dict[str, Changes]
    examples: dict[str, dict[str, str]] = {}  # by column and cause: the most frequent cell
    derived: dict[str, Derived] = {}
    levels: dict[str, list[str]]  # each category column's labels that occur in 5 rows or more
    unseen: dict[str, float]  # the fraction of test rows whose label is in under 5 training rows
    pooled: dict[str, float] = {}  # the fraction of rows whose label is not in `levels`, if any
    ranges: dict[str, tuple[float, float]] = {}  # each numeric column's minimum and maximum
    periods: dict[str, list[str]] = {}  # the first and last time of `train` and of `test`
    edges: list[float]  # the bin edges of a cut target
    group_sketch: list[float] = []  # see `preparation.group_sketch`
    audit: list[Finding]
