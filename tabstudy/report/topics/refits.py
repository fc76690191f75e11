"""Learning curves, and the time and memory of each model, from refits on subsamples."""

import itertools
import re
import resource
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count

from tabstudy.core.processes import open_process_pool
from tabstudy.core.runs import Run
from tabstudy.core.table import Table
from tabstudy.evaluation.bootstrap import estimate_scores
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.modeling import adapters
from tabstudy.modeling.single import fit_model
from tabstudy.report.document import TIMINGS_PANEL, Panel
from tabstudy.report.parts import charts
from tabstudy.report.parts.formatting import format_count, format_number, join_sentences
from tabstudy.report.parts.frames import build_grid, get_top_row
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.parts.sampling import subsample_indices

# These fractions sum to less than one full fit. The last point of the curve, for all of the fold's
# training rows, reuses the train stage's predictions.
_SAMPLE_FRACTIONS = (1 / 16, 1 / 4, 1 / 2)
_MAX_BASE_ROWS = 80_000  # the fractions apply to at most this many rows
_MIN_SAMPLE_ROWS = 15
_MAX_VALIDATION_ROWS = 10_000
_MAX_MODELS = 5
_RESOURCE_COLUMNS = ["fit_seconds", "predict_ms_per_1000", "peak_mb"]
_VERDICT_PHRASES = {
    "better": "That is a clear gain, so more rows may well help",
    "tie": "Chance could account for that",
    "worse": "That is a clear loss",
}


@dataclass(frozen=True)
class Refit:
    """The validation scores and the resource usage of one fit on `row_count` rows."""

    row_count: int
    scores: np.ndarray
    usage: tuple[float, float, float]  # in the order of _RESOURCE_COLUMNS


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    """Yield the learning curve and timings panels, if any model can be refitted."""
    names = [name for name, run in inputs.runs.items() if not run.is_baseline][:_MAX_MODELS]
    table = inputs.table
    train_indices, validation_indices = table.build_outer_splits()[-1]
    validation = table.select_rows(subsample_indices(validation_indices, _MAX_VALIDATION_ROWS))
    samples = [
        table.select_rows(train_indices[indices])
        for indices in select_nested_samples(table.fold_groups[train_indices])
    ]
    if not (names and samples):
        return
    results = _refit_in_fresh_processes(
        [inputs.runs[name] for name in names], samples, validation.features
    )
    refits = {name: fits for name, fits in zip(names, results, strict=True) if fits}
    if refits:
        outcomes = {
            model_name: _collect_outcomes(
                inputs, model_name, refits[model_name], len(train_indices), validation
            )
            for model_name in refits
        }
        yield _build_learning_panel(
            inputs, outcomes, SamplingDesign.from_rows(validation.rows, table.forward)
        )
        usage = [(name, fits[-1].row_count, *fits[-1].usage) for name, fits in refits.items()]
        yield _build_timings_panel(
            pd.DataFrame(usage, columns=["model", "rows", *_RESOURCE_COLUMNS])
        )


def select_nested_samples(fold_groups: np.ndarray) -> list[np.ndarray]:
    """Return the row indices of nested samples of increasing size, with fold groups intact."""
    codes, unique_groups = pd.factorize(fold_groups)
    group_ranks = np.random.RandomState(0).permutation(len(unique_groups))
    group_quantiles = group_ranks[codes] / len(unique_groups)
    base_fraction = min(1, _MAX_BASE_ROWS / len(fold_groups))
    samples = [
        np.flatnonzero(group_quantiles < fraction * base_fraction) for fraction in _SAMPLE_FRACTIONS
    ]
    return [indices for indices in samples if _MIN_SAMPLE_ROWS <= len(indices) < len(fold_groups)]


def _refit_in_fresh_processes(
    runs: list[Run], samples: list[Table], validation_features: pd.DataFrame
) -> list[list[Refit]]:
    """Refit each run in a process of its own, since a process's peak memory never decreases."""
    results: list[list[Refit]] = []
    for batch in itertools.batched(runs, cpu_count(), strict=False):
        with ExitStack() as stack:
            futures = []
            for run in batch:
                pool = stack.enter_context(open_process_pool(1, "spawn"))
                futures.append(pool.submit(_refit_model, run, samples, validation_features))
            results += [future.result() for future in futures]
    return results


def _get_peak_memory_mb() -> float:
    """Return the peak resident set size of this process, in MB."""
    if sys.platform == "linux":
        # ru_maxrss survives exec, so a spawned process would report its parent's peak.
        status = Path("/proc/self/status").read_bytes()
        return int(re.findall(rb"VmHWM:\s*(\d+) kB", status)[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # bytes on macOS


def _refit_model(run: Run, samples: list[Table], validation_features: pd.DataFrame) -> list[Refit]:
    """Fit `run` on each sample, measuring CPU time and the increase in peak memory."""
    warnings.simplefilter("ignore")  # the train stage already showed the warnings
    # Import the estimator's library first, to exclude that from the time and the memory.
    adapters.get_adapter(adapters.import_estimator_class(run.model, bool(samples[0].classes)))
    refits, initial_peak_mb = [], _get_peak_memory_mb()
    for sample in samples:
        start_time = time.process_time()
        try:
            predictor = fit_model(sample, run).predictor
            fit_end_time = time.process_time()
            scores = predictor.predict_scores(validation_features)
        except ValueError:
            continue  # too few rows for this model's hyperparameters
        predict_ms_per_1000 = (time.process_time() - fit_end_time) * 1e6 / len(validation_features)
        added_mb = _get_peak_memory_mb() - initial_peak_mb
        usage = (fit_end_time - start_time, predict_ms_per_1000, added_mb)
        refits.append(Refit(len(sample), scores, usage))
    return refits


def _collect_outcomes(
    inputs: ReportInputs, name: str, refits: list[Refit], full_row_count: int, validation: Table
) -> dict[int, Outcome]:
    """Return a model's outcome on the validation rows, by its number of training rows."""
    predictions = inputs.load_raw_predictions(name)
    scores_by_row_count = {refit.row_count: refit.scores for refit in refits}
    scores_by_row_count[full_row_count] = predictions.scores[
        predictions.find_prediction_indices(validation)
    ]
    return {
        row_count: inputs.build_outcome(name, validation, scores, predictions.output)
        for row_count, scores in scores_by_row_count.items()
    }


def describe_learning_curve(
    inputs: ReportInputs, name: str, outcomes: dict[int, Outcome], design: SamplingDesign
) -> str:
    """State whether the score changes significantly between the two largest samples."""
    metric, (smaller_count, larger_count) = inputs.metric_name, list(outcomes)[-2:]
    pair = {"before": outcomes[smaller_count], "after": outcomes[larger_count]}
    before, after = estimate_scores(pair, {metric: inputs.metric}, design).values()
    return join_sentences(
        f"From {smaller_count:,} to {larger_count:,} rows, {name}'s {metric} goes from "
        f"{format_number(before.value)} to {format_number(after.value)}",
        _VERDICT_PHRASES.get((after - before).classify_difference(inputs.metric), ""),
    )


def _build_learning_panel(
    inputs: ReportInputs, outcomes: dict[str, dict[int, Outcome]], design: SamplingDesign
) -> Panel:
    scores = [
        (name, row_count, inputs.metric(outcome))
        for name, by_size in outcomes.items()
        for row_count, outcome in by_size.items()
    ]
    table = pd.DataFrame(scores, columns=["model", "rows", "validation"])
    metric, best_model, traces = inputs.metric_name, next(iter(outcomes)), []
    palette = {name: inputs.get_colour(name) for name in table["model"].unique()}
    for name, colour in reversed(palette.items()):  # the best model is drawn last, on top
        curve = table[table["model"] == name]
        tooltips = [
            charts.format_tooltip(
                name, {"training rows": f"{row.rows:,}", metric: format_number(row.validation)}
            )
            for row in curve.itertuples()
        ]
        traces.append(
            charts.build_line(
                curve["rows"], curve["validation"], tooltips, colour, show_markers=True
            )
        )
    axis = {
        "type": "log",
        "tickvals": charts.to_json_values(table["rows"].unique()),
        "tickformat": ".3~s",
    }
    chart = charts.build_chart(
        traces, "training rows", metric, legend=charts.build_legend(palette), xaxis=axis
    )
    return Panel(
        name="learning",
        title="Would more rows help?",
        finding=describe_learning_curve(inputs, best_model, outcomes[best_model], design),
        table=table,
        charts=[chart],
        note="The best single models, fitted on parts of the last fold's training rows, and "
        "scored on that fold before any calibration.",
        width="half",
    )


def _build_timings_panel(table: pd.DataFrame) -> Panel:
    slowest = get_top_row(table, "fit_seconds")
    rows = [
        (name, f"{row_count:,}", f"{fit_seconds:,.2f}", f"{predict_ms:,.1f}", f"{peak_mb:,.0f}")
        for name, row_count, fit_seconds, predict_ms, peak_mb in table.itertuples(index=False)
    ]
    header = ["model", "rows", "seconds to fit", "ms to score 1,000", "MB added"]
    return Panel(
        name=TIMINGS_PANEL,
        title="Time and memory",
        finding=f"The slowest of these to fit is {slowest['model']}, at "
        f"{slowest['fit_seconds']:,.2f} seconds for {format_count(slowest['rows'], 'row')}.",
        table=table,
        grids=[build_grid(header, rows)],
        note="Processor time and peak memory on the machine that built this page, features "
        "included. A blend costs what its members do together.",
        width="half",
    )
