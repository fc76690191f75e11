"""The typed form of params.yaml. docs/configuration.md describes each key."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from tabstudy.core import limits, paths
from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import ConfigError, check_name, describe_unknown_name
from tabstudy.core.problem import Problem
from tabstudy.core.section import FoldCount, Name, Section, Seed
from tabstudy.core.task import Decision, Task

Encoding = Literal["native", "ordinal", "onehot", "robust", "splines"]
Direction = Literal["increasing", "decreasing"]


class Range(Section):
    """A numeric search axis, with inclusive bounds."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"a range needs low <= high; got {self.low} and {self.high}.")
        if self.log and self.low <= 0:
            raise ValueError(f"a log range needs low > 0; got {self.low}.")
        return self


class Search(Section):
    """A hyperparameter search: `trials` sampled candidates, or else the full grid."""

    space: dict[str, Annotated[list[Any], Field(min_length=1)] | Range] = Field(min_length=1)
    trials: PositiveInt | None = None
    sampler: Literal["tpe", "random"] = "tpe"
    folds: FoldCount = 3
    seed: Seed = 0

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.trials is None and any(isinstance(axis, Range) for axis in self.space.values()):
            raise ValueError("a space with a range needs a number of trials.")
        limits.check_limit(limits.MAX_POINTS, self.size, "its candidates")
        return self

    @property
    def size(self) -> int:
        """The number of candidates."""
        lists = [axis for axis in self.space.values() if isinstance(axis, list)]
        return self.trials or math.prod(map(len, lists))


FeatureSet = dict[Name, dict[str, Any]]


class Model(Section):
    """One file of conf/model/: an estimator, its inputs and its hyperparameters."""

    classifier: str | None = None
    regressor: str | None = None
    encoding: Encoding
    features: Name = "raw"
    steps: FeatureSet = {}  # for this model alone, after its feature set's
    params: dict[str, Any] = {}
    search: Search | None = None
    early_stopping: PositiveInt | None = None
    scale_target: bool = False

    @property
    def seed(self) -> int:
        return int(self.params.get("random_state") or 0)


class Views(Section):
    """Columns for particular views in the report."""

    categories: list[str] = []
    pairs: list[tuple[str, str]] = []
    subgroups: list[str] = []
    profile_ignores: list[str] = []


class Reasons(Section):
    """The user's explanations of the study's settings, which the report quotes."""

    split: str = ""
    leaks: dict[str, str] = {}  # by dropped column: how it leaks the target
    drop: dict[str, str] = {}  # by dropped column that is not a leak


class Study(Problem):
    """One file of conf/study/: a problem, its metrics, and the models to compare."""

    question: str = ""
    metrics: list[str] = Field(min_length=1)
    decision: Decision = Field(default_factory=Decision)
    champion: str | None = None
    transform: Literal["log"] | None = None
    monotone: dict[str, Direction] = {}
    calibrate: bool | Literal["auto"] = "auto"
    final_fit: bool | Literal["auto"] = "auto"
    features: dict[Name, FeatureSet]
    models: dict[Name, Model] = Field(min_length=1)
    report: Views = Field(default_factory=Views)
    reasons: Reasons = Field(default_factory=Reasons)

    @property
    def task(self) -> Task:
        return Task(self.classes, self.metrics, self.decision)

    @property
    def model_names(self) -> list[str]:
        """The models that have a metric file: the line-up, and those that evaluate derives."""
        derived_names = [paths.LAST_VALUE, paths.BLEND] if self.lags else [paths.BLEND]
        return list(dict.fromkeys([*self.models, *derived_names]))

    @property
    def fits_all_rows(self) -> bool:
        """Whether the final model also trains on the test rows.

        By default a publisher's test file stays held out, so that it can test the saved model.
        """
        return self.split.by != "files" if self.final_fit == "auto" else bool(self.final_fit)

    def get_steps(self, model: Model) -> FeatureSet:
        """Return the steps of the model's feature set, followed by the model's own steps."""
        return self.features[model.features] | model.steps

    @field_validator("models", mode="before")
    @classmethod
    def _drop_null_models(cls, models: Any) -> Any:
        """Remove models set to `null`, which is how a study omits one: Hydra only merges."""
        if not isinstance(models, Mapping):
            return models
        return {name: model for name, model in models.items() if model is not None}

    @model_validator(mode="after")
    def _check_study_consistency(self) -> Self:
        if paths.CHAMPION in self.models:
            raise ValueError(f'"{paths.CHAMPION}" is reserved. Give the model another name.')
        if self.champion is not None:
            check_name("model", self.champion, self.model_names, "champion")
        for name, model in self.models.items():
            check_name("feature set", model.features, self.features, f"models.{name}.features")
        if self.transform and self.classes:
            raise ValueError(f"transform is for a numeric target; got {len(self.classes)} classes.")
        if self.monotone and len(self.classes) > 2:
            raise ValueError(
                f"monotone needs a numeric target or two classes; got {len(self.classes)} classes."
            )
        if self.calibrate is True and not self.classes:
            raise ValueError("calibrate is for classes; got a numeric target.")
        self.task.check_decision()
        return self


class Settings(Section):
    """All data sets and studies of a repository."""

    datasets: dict[Name, Dataset]
    studies: dict[Name, Study]

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if "index" in self.studies:
            raise ValueError('"index" names the report\'s front page. Give the study another name.')
        for name, study in self.studies.items():
            check_name("data set", study.dataset, self.datasets, f"studies.{name}.dataset")
            dataset = self.datasets[study.dataset]
            for key in ("target", "group", "time", "drop", "allow", "history"):
                value = getattr(study, key)
                valid = (
                    study.list_predictors(dataset) + study.drop
                    if key == "history"
                    else dataset.columns
                )
                for column in [value] if isinstance(value, str) else value or ():
                    check_name("column", column, valid, f"studies.{name}.{key}")
            for column in (*study.reasons.leaks, *study.reasons.drop):
                check_name("column", column, dataset.columns, f"studies.{name}.reasons")
            available_columns = study.list_predictors(dataset) + study.drop
            numeric_columns = [
                column
                for column in available_columns
                if dataset.columns[column].type in ("number", "month")
            ]
            for column in study.monotone:
                check_name("number column", column, numeric_columns, f"studies.{name}.monotone")
            if message := study.describe_mismatch(dataset):
                raise ValueError(f"studies.{name}: {message}")
        return self

    def get_study(self, name: str) -> Study:
        """Return the study `name`, or raise ConfigError."""
        check_name("study", name, self.studies)
        return self.studies[name]


# The keys of params.yaml derived for DVC. Only 0.1.0 and 0.2.0 wrote `lineups` and `stamp`.
DERIVED = ("inputs", "lineups", "runs", "stamp")


def parse_settings(params: Mapping[str, Any]) -> Settings:
    """Validate the content of params.yaml. A ConfigError has one line for each invalid key."""
    try:
        return Settings.model_validate({k: v for k, v in params.items() if k not in DERIVED})
    except ValidationError as error:
        raise ConfigError(
            "\n".join(_format_validation_error(details) for details in error.errors())
        ) from None


def _format_validation_error(details: Mapping[str, Any]) -> str:
    """Format one of pydantic's errors as "dotted.key: message"."""
    location = ".".join(str(part) for part in details["loc"] if "[" not in str(part))
    if details["type"] == "value_error":
        message = str(details["ctx"]["error"])
    elif details["type"] == "literal_error":
        options = details["ctx"]["expected"].split("'")[1::2]
        message = describe_unknown_name("value", str(details["input"]), options)
    elif details["type"] == "missing":
        message = "this key is required."
    else:
        message = f"{details['msg']}, but found {details['input']!r}."
    return f"{location}: {message}" if location else message
