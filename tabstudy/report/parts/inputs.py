"""The inputs of a report. No model in them was fitted on the test rows.

The table may be large, so it is never copied whole: topics take a sample, or one column at a time.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudy.core import paths
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Run
from tabstudy.core.settings import Study
from tabstudy.core.summary import Summary
from tabstudy.core.table import Table
from tabstudy.core.task import Output
from tabstudy.evaluation.bootstrap import Estimate, estimate_scores
from tabstudy.evaluation.entries import Entry, Evaluation
from tabstudy.evaluation.metric import Metric
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.evaluation.scoring import ScoredPredictions, build_outcome, rank_models
from tabstudy.modeling import inspection
from tabstudy.modeling.predictor import Predictor
from tabstudy.report.parts import colours, formatting, meanings
from tabstudy.report.parts.association import compute_associations
from tabstudy.report.parts.bands import Formatter
from tabstudy.report.parts.sampling import subsample_indices, subsample_rows
from tabstudy.serving.final_model import assemble_predictor

# Metrics that the scorecard adds to the study's own, where the task supports them.
_EXTRA_METRICS = [
    *("r2", "rmse", "mae", "mape", "accuracy", "balanced_accuracy", "roc_auc"),
    *("average_precision", "log_loss", "brier", "precision", "recall", "f1", "f1_macro"),
]
_MAX_SAMPLED_ROWS = 200_000  # for the panels on the training rows
_MAX_INSPECTED_ROWS = 20_000  # for model inspection, where there may be many features
_EXTRA_METRIC_MAX_SCORES = 10_000  # limits the bootstrap of the extra metrics, which select nothing


@dataclass(frozen=True)
class _SavedPredictions(Mapping[str, ScoredPredictions]):
    """Predictions that are loaded on each access, since together they can exceed the table."""

    directory: Path
    names: list[str]

    def __getitem__(self, name: str) -> ScoredPredictions:
        if name not in self.names:
            raise KeyError(name)
        return ScoredPredictions.load(self.directory / name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def load_evaluation(directory: Path) -> Evaluation:
    """Load an evaluation from a study's directory in data/evaluated. Predictions load lazily."""
    names = sorted(path.parent.name for path in directory.glob(f"*/{paths.ENTRY}"))
    names.remove(paths.CHAMPION)
    return Evaluation(
        entries={name: Entry.load(directory / name) for name in names},
        scored=_SavedPredictions(directory, names),
        champion=Entry.load(directory / paths.CHAMPION).name,
    )


@dataclass(frozen=True)
class CrossValidation:
    """A model's scores in the study's first metric."""

    mean: float
    folds: list[float]

    @classmethod
    def from_scored(cls, scored: ScoredPredictions, metric: Metric) -> Self:
        return cls(scored.compute_cv_score(metric), [metric(fold) for fold in scored.folds])


@dataclass(frozen=True)
class ReportInputs:
    """The data, models and scores of one study, with cached quantities that topics share.

    Attributes:
        name: The study's name.
        study: Its settings.
        table: Its prepared rows.
        summary: What the prepare stage recorded.
        evaluation: Each model's entry and predictions, and the champion's name.
        runs_directory: The train stage's output, with one subdirectory per model.
        coverage: The test coverage of the prediction intervals, by nominal level.
    """

    name: str
    study: Study
    table: Table
    summary: Summary
    evaluation: Evaluation
    runs_directory: Path
    coverage: dict[str, float] = field(default_factory=dict)
    _predictors: dict[str, Predictor] = field(default_factory=dict, init=False)

    # Rows

    @property
    def classes(self) -> list[str]:
        return self.study.classes

    @cached_property
    def train_indices(self) -> np.ndarray:
        return self.table.build_test_split()[0]

    @cached_property
    def test_indices(self) -> np.ndarray:
        return self.table.build_test_split()[1]

    @cached_property
    def train_sample(self) -> Table:
        """The training rows, subsampled to at most `_MAX_SAMPLED_ROWS`."""
        return self.table.select_rows(subsample_indices(self.train_indices, _MAX_SAMPLED_ROWS))

    @cached_property
    def test_design(self) -> SamplingDesign:
        design = SamplingDesign.from_rows(self.table.rows, self.table.forward)
        return design.take(self.test_indices)

    @cached_property
    def inspected_rows(self) -> pd.DataFrame:
        return subsample_rows(self.train_sample, _MAX_INSPECTED_ROWS).features

    @cached_property
    def associations(self) -> pd.DataFrame:
        return compute_associations(self.train_sample)

    @property
    def columns_by_association(self) -> list[str]:
        """The numeric and categorical columns, by descending association with the target."""
        return list(self.associations["column"])

    @cached_property
    def numeric_target(self) -> pd.Series:
        """The target of `train_sample`; for classification, the indicator of the last class."""
        target = self.train_sample.rows["target"]
        return (target == len(self.classes) - 1).astype(float) if self.classes else target

    # Models

    @property
    def champion(self) -> str:
        return self.evaluation.champion

    @property
    def entries(self) -> dict[str, Entry]:
        return self.evaluation.entries

    @property
    def scored(self) -> Mapping[str, ScoredPredictions]:
        return self.evaluation.scored

    @cached_property
    def ranking(self) -> list[str]:
        """The champion, and then the others by cross-validation."""
        ranked = rank_models(self.study.task, self.scored)
        return list(dict.fromkeys([self.champion, *ranked, *self.scored]))

    @cached_property
    def runs(self) -> dict[str, Run]:
        """The run of each trained model, in the order of `ranking`."""
        trained = [name for name in self.ranking if name in self.study.models]
        return {name: self.entries[name].runs[name] for name in trained}

    @property
    def blend_weights(self) -> dict[str, float]:
        """The blend's weights, descending. Empty if `blend` names an ordinary model."""
        if paths.BLEND in self.runs or paths.BLEND not in self.entries:
            return {}
        return dict(sorted(self.entries[paths.BLEND].weights.items(), key=lambda item: -item[1]))

    @property
    def last_value_model(self) -> str | None:
        """The name of the built-in last-value forecast, or None if the study has none."""
        is_builtin = paths.LAST_VALUE in self.entries and paths.LAST_VALUE not in self.runs
        return paths.LAST_VALUE if is_builtin else None

    @cached_property
    def baseline(self) -> str:
        """The name of the study's baseline, or else of the one that `test_outcomes` adds."""
        return next((name for name, run in self.runs.items() if run.is_baseline), "(baseline)")

    @cached_property
    def plotted_models(self) -> list[str]:
        """The models to plot, in the order of `ranking`.

        Unless it is the champion, the baseline is omitted because it would stretch every axis, and
        a blend of one model because it duplicates that model.
        """
        excluded = [self.baseline, paths.BLEND if len(self.blend_weights) == 1 else None]
        return [name for name in self.ranking if name == self.champion or name not in excluded]

    def get_predictor(self, name: str) -> Predictor:
        """Return a model's predictor, which is loaded on first use."""
        if name not in self._predictors:
            self._predictors[name] = assemble_predictor(
                self.entries[name], self.runs_directory, self.table
            )
        return self._predictors[name]

    @property
    def single_predictors(self) -> dict[str, Predictor]:
        return {name: self.get_predictor(name) for name in self.runs}

    def load_raw_predictions(self, name: str) -> Predictions:
        """Load the train stage's predictions for a model, before calibration."""
        return Predictions.load(self.runs_directory / name / paths.PREDICTIONS)

    # Scores

    @cached_property
    def available_metrics(self) -> dict[str, Metric]:
        return build_metrics(self.study.task)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        names = [*self.study.metrics, *_EXTRA_METRICS]
        return {
            name: self.available_metrics[name] for name in names if name in self.available_metrics
        }

    @property
    def metric_name(self) -> str:
        return self.study.metrics[0]

    @property
    def metric(self) -> Metric:
        return self.metrics[self.metric_name]

    @cached_property
    def cross_validation(self) -> dict[str, CrossValidation]:
        return {
            name: CrossValidation.from_scored(self.scored[name], self.metric)
            for name in self.scored
        }

    def get_cv_score(self, name: str) -> float:
        return self.cross_validation[name].mean

    def build_outcome(self, name: str, rows: Table, scores: np.ndarray, output: Output) -> Outcome:
        """Apply the decision rule of the model `name` to `scores` for `rows`."""
        return build_outcome(rows, scores, output, self.entries[name].decision)

    def predict_outcome(
        self, name: str, rows: Table, features: pd.DataFrame | None = None
    ) -> Outcome:
        """Return a model's outcome on `rows`. `features`, if given, replaces their features."""
        predictor = self.get_predictor(name)
        scores = predictor.predict_scores(rows.features if features is None else features)
        return self.build_outcome(name, rows, scores, predictor.output)

    @cached_property
    def test_outcomes(self) -> dict[str, Outcome]:
        """Each model's outcome on the test rows, and always a baseline's."""
        outcomes = {name: self.scored[name].test for name in self.ranking}
        if self.baseline not in outcomes:
            outcomes[self.baseline] = replace(
                outcomes[self.champion],
                scores=np.tile(self._compute_prior_scores(), (len(self.test_indices), 1)),
                output="probability" if self.classes else "value",
                factors=self.study.decision.compute_factors(self.classes),
                decided_classes=None,
            )
        return outcomes

    def _compute_prior_scores(self) -> np.ndarray:
        """Return the weighted class frequencies, or mean target, of the training rows."""
        target, weights = self.table.target[self.train_indices], self.table.weights
        if weights is not None:
            weights = weights[self.train_indices]
        if not self.classes:
            return np.array([np.average(target, weights=weights)])
        counts = np.bincount(target, weights, len(self.classes))
        return np.asarray(counts / counts.sum())

    @cached_property
    def estimates(self) -> dict[tuple[str, str], Estimate]:
        """The bootstrap estimates of the test scores, by (model, metric)."""
        study_metrics = {name: self.metrics[name] for name in self.study.metrics}
        extra_metrics = {
            name: metric for name, metric in self.metrics.items() if name not in study_metrics
        }
        outcomes, design = self.test_outcomes, self.test_design
        estimates = estimate_scores(outcomes, study_metrics, design)
        if extra_metrics:
            estimates |= estimate_scores(outcomes, extra_metrics, design, _EXTRA_METRIC_MAX_SCORES)
        return estimates

    def get_test_score(self, name: str) -> float:
        return self.estimates[name, self.metric_name].value

    # Presentation that all panels share

    def get_colour(self, name: str) -> str:
        return colours.assign_model_colours(sorted(self.test_outcomes))[name]

    def get_colours(self, names: Iterable[str]) -> list[str]:
        return [self.get_colour(name) for name in names]

    @property
    def mean_label(self) -> str:
        return f"share of {self.classes[-1]}" if self.classes else f"mean {self.study.target}"

    def format_mean(self, value: float) -> str:
        return formatting.format_percent(value) if self.classes else formatting.format_number(value)

    @property
    def sample_note(self) -> str:
        """A note for panels that count rows of `train_sample`; empty if it has all of them."""
        if len(self.train_sample) == len(self.train_indices):
            return ""
        return f"On a sample of {len(self.train_sample):,} training rows."

    def is_date(self, column: str) -> bool:
        declared = self.summary.dataset.columns.get(column)
        return declared is not None and declared.type == "date"

    def get_formatter(self, column: str) -> Formatter:
        return formatting.format_date if self.is_date(column) else formatting.format_value

    def describe_derived_columns(
        self, columns: Iterable[str], model: str | None = None
    ) -> dict[str, str]:
        """Describe those of `columns` that were derived, or created by `model`'s feature steps."""
        derived_descriptions = {
            name: derived.meaning for name, derived in self.summary.derived.items()
        }
        step_columns = inspection.find_derived_columns(self.get_predictor(model)) if model else {}
        descriptions = {}
        for name in columns:
            if name in step_columns:
                descriptions[name] = meanings.describe_step_column(
                    name, step_columns[name].step, step_columns[name].input_columns
                )
            elif name in derived_descriptions:
                descriptions[name] = derived_descriptions[name]
        return descriptions
