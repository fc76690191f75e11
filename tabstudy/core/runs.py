"""The configuration of one fit, and the record that a train stage writes."""

from pathlib import Path
from typing import Any, Literal, Self

from tabstudy.core import filesystem, paths
from tabstudy.core.section import Section
from tabstudy.core.settings import Direction, FeatureSet, Model, Study


class Recipe(Section):
    """Every setting that determines a fit, apart from its rows."""

    model: Model
    steps: FeatureSet = {}
    transform: Literal["log"] | None = None
    monotone: dict[str, Direction] = {}
    # For each fold: (best round of early stopping, training row count). If there are any, the fit
    # derives its round count from them and holds out no validation rows.
    stops: list[tuple[int, int]] = []

    @classmethod
    def from_study(cls, study: Study, name: str) -> Self:
        """Return the recipe of the study's model `name`."""
        model = study.models[name]
        steps = study.get_steps(model)
        return cls(model=model, steps=steps, transform=study.transform, monotone=study.monotone)

    def override_params(self, params: dict[str, Any]) -> Self:
        """Return a copy in which `params` override the model's hyperparameters."""
        model = self.model.model_copy(update={"params": self.model.params | params})
        return self.model_copy(update={"model": model})

    def scale_rounds(self, factor: float) -> Self:
        """Return a copy whose early-stopping round counts are multiplied by `factor`."""
        stops = [(round(rounds * factor), row_count) for rounds, row_count in self.stops]
        return self.model_copy(update={"stops": stops})


class Candidate(Section):
    """One point of a hyperparameter search."""

    params: dict[str, Any]
    scores: list[float | None]  # one for each of the search's folds


class Run(Recipe):
    """The record of a train stage. `model.params` has the resolved and tuned hyperparameters."""

    columns: list[str]  # the estimator's input columns
    candidates: list[Candidate]
    is_baseline: bool  # whether it gives every row the same scores
    is_monotone: bool  # whether it enforces the study's constraints
    sha256: str  # of the saved predictor
    versions: dict[str, str]

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls.model_validate(filesystem.read_json(directory / paths.RUN))
