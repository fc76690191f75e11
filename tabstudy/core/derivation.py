"""How a study's features follow from its cleaned columns. Saved models store these classes."""

from tabstudy.core.schema import StoredRecord


class Feature(StoredRecord):
    """The origin of one column of the prepared table."""

    source: str  # the user's column
    kind: str = "column"  # or a date component, `history`, or a statistic of earlier targets
    label: str | None = None  # the class, if the feature is a class's frequency


class TimeAxis(StoredRecord):
    """The conversion of time columns to a period number: (time - origin) / step."""

    parts: dict[str, str]  # each time column's role: whole, or year, month, day and so on
    unit: str = "number"  # of the origin and step: second, month, or the column's own number
    origin: float = 0
    step: float = 1
    is_regular: bool = True  # whether times fall on whole periods
    season: int | None = None  # the number of periods in a day, week or year


class LagDefinition(StoredRecord):
    """The definition of the lag features: which earlier targets of its series a row may read."""

    target: str
    horizon: int
    series: list[str]
    classes: list[str]
    edges: list[float] = []  # the bin edges of a cut target, whose lags stay numeric


class Derivation(StoredRecord):
    """Everything needed to derive a study's features from new rows."""

    features: dict[str, Feature]
    group: str | None = None
    clock: TimeAxis | None = None
    memory: LagDefinition | None = None
