"""Report in Markdown on a new file: its drift, the model's scores, and a comparison of models."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudy.core.errors import DataError
from tabstudy.core.markdown import format_code, format_score, format_table
from tabstudy.core.task import Task
from tabstudy.core.weights import normalize_weights
from tabstudy.evaluation.bootstrap import Estimate, estimate_scores
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import MIN_CLUSTERS, SamplingDesign
from tabstudy.evaluation.verdicts import compare_fitted_models
from tabstudy.preparation.derived_features import encode_groups
from tabstudy.preparation.group_sketch import estimate_group_overlap, sketch_groups
from tabstudy.preparation.keys import compute_row_keys, encode_row_profiles
from tabstudy.preparation.periods import compute_periods
from tabstudy.preparation.splitting import encode_duplicate_groups
from tabstudy.preparation.targets import encode_labels
from tabstudy.serving import drift
from tabstudy.serving.champion import Champion
from tabstudy.serving.dependence import NewSample
from tabstudy.serving.preparation import Preparation
from tabstudy.serving.reference import Reference
from tabstudy.serving.rows import Rows

_MIN_BOOTSTRAP_ROWS = 20  # a bootstrap of fewer rows gives intervals that are far too narrow


@dataclass(frozen=True)
class ScoredFile:
    """A saved model with a file's rows, as that model parses and scores them."""

    champion: Champion
    reference: Reference
    rows: Rows

    @property
    def preparation(self) -> Preparation:
        return self.champion.manifest.preparation

    @cached_property
    def scores(self) -> np.ndarray:
        return self.champion.predict_scores(self.rows.features)

    @cached_property
    def target(self) -> pd.Series:
        """The values or class indices of the labelled rows, indexed by row number."""
        name, classes = self.preparation.target, self.champion.manifest.classes
        if name not in self.rows.cleaned:
            return pd.Series([], dtype=int)
        present = self.rows.cleaned[name].reset_index(drop=True).dropna()
        if self.preparation.edges:
            return pd.Series(np.searchsorted(self.preparation.edges, present), present.index)
        return encode_labels(present, classes) if classes else present

    @cached_property
    def unseen_indices(self) -> pd.Index:
        """The indices of the labelled rows that the model was not fitted on."""
        derivation, labelled = self.preparation.derivation, self.target.index
        times = derivation.clock.parts if derivation.clock else ()
        names = [self.preparation.reading.identifier, derivation.group, *times]
        keys = compute_row_keys(self.rows.cleaned.iloc[labelled], names)
        features = self.rows.features.iloc[labelled]
        return labelled[~self.reference.was_fitted_on(features, self.target.to_numpy(), keys)]

    def build_outcome(self, indices: pd.Index, label_source: ScoredFile) -> Outcome:
        """Return the outcome at `indices`, with truth, weights and columns in `label_source`."""
        cleaned, features = (
            label_source.rows.cleaned.iloc[indices],
            label_source.rows.features.iloc[indices],
        )
        weight = label_source.preparation.weight
        weights = cleaned[weight].to_numpy() if weight in cleaned else None
        if weights is not None and not (weights >= 0).all():
            raise DataError(f'The weight "{weight}" must be 0 or more in every labelled row.')
        return Outcome(
            label_source.target.loc[indices].to_numpy(),
            self.scores[indices],
            self.champion.predictor.output,
            self.champion.manifest.decision.factors,
            weights=None if weights is None else normalize_weights(weights),
            columns=pd.DataFrame(dict(cleaned.items()) | dict(features.items())),
        )

    @cached_property
    def missing_design_columns(self) -> list[str]:
        """The study's group and time columns that the file lacks."""
        derivation = self.preparation.derivation
        names = [derivation.group, *(derivation.clock.parts if derivation.clock else ())]
        return [name for name in names if name is not None and name not in self.rows.cleaned]

    @cached_property
    def sample(self) -> NewSample:
        """The rows' groups and periods, as the study defines them."""
        derivation, cleaned = self.preparation.derivation, self.rows.cleaned
        group, clock = derivation.group, derivation.clock
        has_time = clock is not None and set(clock.parts) <= set(cleaned)
        row_periods = compute_periods(cleaned, clock) if clock and has_time else None
        if group is None or group not in cleaned:
            predictors = self.rows.features[list(self.reference.profile.columns)]
            copies = encode_duplicate_groups(predictors, encode_row_profiles(predictors))
            return NewSample(SamplingDesign(copies, row_periods), has_groups=group is None)
        sketch = sketch_groups(cleaned, group, min_group_size=1)
        overlap = estimate_group_overlap(self.preparation.group_sketch, sketch)
        design = SamplingDesign(encode_groups(cleaned[group]), row_periods)
        return NewSample(design, group_overlap=overlap)

    def find_unmet_requirement(self, indices: pd.Index) -> str | None:
        """Name what an interval or a verdict on these rows needs and lacks, if anything."""
        if self.missing_design_columns:
            names = ", ".join(map(format_code, self.missing_design_columns))
            return f"{names} in the file, to tell which rows depend on each other"
        if len(indices) < _MIN_BOOTSTRAP_ROWS:
            return f"{_MIN_BOOTSTRAP_ROWS} new rows"
        group_count = self.sample.design.take(indices.to_numpy()).cluster_count
        if group_count < MIN_CLUSTERS:
            return f"{MIN_CLUSTERS} groups, and the new rows have {group_count}"
        return None


def describe_file(file_name: str, current: ScoredFile, task: Task) -> list[str]:
    """Return the Markdown lines on a file's drift and on the model's scores for it."""
    champion, profile, row_count = (
        current.champion,
        current.reference.profile,
        len(current.rows.features),
    )
    if row_count == 0:
        raise DataError(f"{file_name} has no rows.")
    manifest = champion.manifest
    lines = [f"## tabstudy monitor: {manifest.study} on {format_code(file_name)}", ""]
    lines.append(
        f"The file has {row_count:,} rows, {len(current.target):,} of them labelled. "
        f"The champion is **{manifest.model}**, fitted on {manifest.rows:,} rows."
    )
    if current.rows.notes:
        lines += ["", *(f"- {format_code(note)}" for note in current.rows.notes)]
    if row_count < drift.MIN_DRIFT_ROWS:
        lines += ["", f"It takes {drift.MIN_DRIFT_ROWS} rows to see a drift."]
    else:
        lines += [
            "",
            "### Columns",
            "",
            *drift.describe_column_drift(champion, profile, current.rows.features, current.sample),
        ]
        lines += ["", "### Predictions", ""]
        lines += drift.describe_prediction_drift(
            champion, profile, current.scores, current.target, current.sample
        )
    return [*lines, "", "### Scores", "", *_describe_scores(current, task)]


def _describe_scores(current: ScoredFile, task: Task) -> list[str]:
    manifest = current.champion.manifest
    if current.target.empty:
        return [
            f"The file has no values of {format_code(manifest.target)}, so there is nothing to "
            "score."
        ]
    indices = current.unseen_indices
    lines = [_describe_excluded_rows(current, indices, "the model")]
    if indices.empty:
        return lines
    outcome = current.build_outcome(indices, label_source=current)
    weight = current.preparation.weight
    if weight is not None and outcome.weights is None:
        lines.append(f"The file has no {format_code(weight)}, so its rows count equally.")
    if requirement := current.find_unmet_requirement(indices):
        lines.append(f"An interval needs {requirement}.")
    metrics = {name: build_metrics(task)[name] for name in task.metrics}
    estimates = estimate_scores(
        {"": outcome}, metrics, current.sample.design.take(indices.to_numpy())
    )
    rows = [
        [
            format_code(name),
            format_score(manifest.scores["test"].get(name)),
            format_score(estimate.value),
            "" if requirement else _format_interval(estimate),
        ]
        for (_, name), estimate in estimates.items()
    ]
    return [*lines, "", *format_table(["metric", "test", "this file", "95% interval"], rows)]


def _format_interval(estimate: Estimate) -> str:
    low, high = estimate.interval
    return "" if np.isnan(low) else f"{format_score(low)} to {format_score(high)}"


def describe_comparison(
    revision: str, earlier: ScoredFile, current: ScoredFile, task: Task
) -> list[str]:
    """Return the Markdown lines of a paired comparison with the champion of `revision`."""
    lines = ["", f"### Against {format_code(revision)}", ""]
    earlier_manifest, manifest = earlier.champion.manifest, current.champion.manifest
    if (earlier_manifest.target, earlier_manifest.classes) != (manifest.target, manifest.classes):
        return [*lines, "**not comparable**: the target or its classes changed."]
    if current.target.empty:
        old, new = (
            earlier.champion.apply_decision(earlier.scores),
            current.champion.apply_decision(current.scores),
        )
        difference = (
            f"{np.mean(old != new):.1%} of the rows"
            if manifest.classes
            else f"the rows by {format_score(np.abs(old - new).mean())} on average"
        )
        return [*lines, f"A verdict needs labels. The two champions differ on {difference}."]
    indices = current.unseen_indices.intersection(earlier.unseen_indices)
    lines += [
        f"Its champion is **{earlier_manifest.model}**, fitted on {earlier_manifest.rows:,} rows."
    ]
    lines += [_describe_excluded_rows(current, indices, "either model")]
    if requirement := current.find_unmet_requirement(indices):
        return [*lines, "", f"**not comparable**: a verdict needs {requirement}."]

    metrics = {name: build_metrics(task)[name] for name in task.metrics}
    before, after = (
        earlier.build_outcome(indices, label_source=current),
        current.build_outcome(indices, label_source=current),
    )
    comparisons = compare_fitted_models(
        before, after, current.sample.design.take(indices.to_numpy()), metrics
    )
    rows = [
        [
            format_code(name),
            *(format_score(metric(outcome)) for outcome in (before, after)),
            comparisons[name].change,
            f"**{comparisons[name].verdict}**",
        ]
        for name, metric in metrics.items()
    ]
    lines += [
        "",
        *format_table(
            ["metric", format_code(revision), "now", "change (95% interval)", "verdict"], rows
        ),
    ]
    notes = [
        f"- {format_code(n)}: {c.verdict}: {c.reason}." for n, c in comparisons.items() if c.reason
    ]
    return [*lines, "", *notes] if notes else lines


def _describe_excluded_rows(current: ScoredFile, indices: pd.Index, model_description: str) -> str:
    excluded_count = len(current.target) - len(indices)
    return (
        f"{len(indices):,} rows are scored, and {excluded_count:,} that {model_description} was "
        "fitted on are left out."
    )
