"""Apply a saved model to raw rows, through the same parsing and features as in training."""

import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from tabstudy.core import custom, paths
from tabstudy.core.columns import Columns
from tabstudy.core.errors import ConfigError, ModelFormatError, TabstudyError
from tabstudy.core.task import Output
from tabstudy.core.threads import map_in_threads
from tabstudy.evaluation.outcome import apply_decision
from tabstudy.modeling import serialization
from tabstudy.modeling.predictor import Predictor, Wrapper
from tabstudy.serving import explanations
from tabstudy.serving.frames import RawRows, convert_rows
from tabstudy.serving.intervals import Intervals, infer_error_count
from tabstudy.serving.manifest import Manifest
from tabstudy.serving.migrations.format_1 import load_format_1
from tabstudy.serving.rows import RowReader, Rows

_CHUNK_ROWS = 12_500  # few enough that a chunk's matrix stays in the processor's cache


class Champion:
    """A saved model, as `tabstudy.load` returns it.

    Each prediction method takes raw rows: a frame, a Series, a dict of values or of columns, a list
    of dicts, or a file's path. It issues a UserWarning for values that look wrong, and raises
    TabstudyError for rows that it cannot read.

    Args:
        directory: The model's directory, such as models/<study>.
        trust: The packages, beyond the defaults, whose classes may be loaded.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`. Empty for regression.
        manifest: The content of the model's metadata.json.
    """

    def __init__(self, directory: str | PathLike[str], trust: Sequence[str] = ()) -> None:
        self.directory = Path(directory)
        self.manifest = Manifest.load(self.directory)
        self.predictor, self._intervals = _load_predictor(self.directory, self.manifest, trust)
        self.reader = RowReader(self.manifest.preparation, self.predictor.inputs, self.directory)
        self.classes_ = _parse_labels(self.manifest.classes)
        for note in _describe_version_mismatches(self.manifest):
            warnings.warn(note, stacklevel=3)

    def predict(self, frame: RawRows, history: RawRows | None = None) -> np.ndarray:
        """Predict a label or a value for each row.

        Args:
            frame: The raw rows, in any form that the class accepts.
            history: Earlier rows of the same groups or series, for a study with history or lags.

        Returns:
            An array of shape (rows,). Labels follow the study's decision, such as its threshold.
        """
        decided = self.apply_decision(self.predict_scores(self._read_rows(frame, history).features))
        return self.classes_[decided] if self.manifest.classes else decided

    def predict_proba(self, frame: RawRows, history: RawRows | None = None) -> np.ndarray:
        """Predict the probability of each class for each row.

        Args:
            frame: The raw rows, in any form that the class accepts.
            history: Earlier rows of the same groups or series, for a study with history or lags.

        Returns:
            An array of shape (rows, classes), with columns in the order of `classes_`.

        Raises:
            TabstudyError: If the model gives values or margins.
        """
        if self.predictor.output != "probability":
            raise TabstudyError(f"{self.manifest.model} gives no probabilities. Use predict.")
        return self.predict_scores(self._read_rows(frame, history).features)

    def predict_interval(
        self, frame: RawRows, level: float = 0.9, history: RawRows | None = None
    ) -> pd.DataFrame:
        """Predict a value and a conformal prediction interval for each row.

        Args:
            frame: The raw rows, in any form that the class accepts.
            level: The probability, in (0, 1), that an interval contains its row's target.
            history: Earlier rows of the same groups or series, for a study with history or lags.

        Returns:
            A frame with the columns `prediction`, `low` and `high`.

        Raises:
            TabstudyError: If the target is not numeric, or the model has too few out-of-fold
                errors to support `level`.
        """
        table = self.tabulate_predictions(self._read_rows(frame, history), interval=level)
        return table[["prediction", "low", "high"]]

    def explain(
        self, frame: RawRows, count: int = 3, history: RawRows | None = None
    ) -> pd.DataFrame:
        """Name the input columns that change each row's prediction most.

        A column's effect is the row's score minus its mean score with typical training values in
        that column. Of two classes the positive one is explained, and of more the predicted one.

        Args:
            frame: The raw rows, in any form that the class accepts.
            count: The number of reasons for each row, at least 1.
            history: Earlier rows of the same groups or series, for a study with history or lags.

        Returns:
            A frame with the columns `reason_1` to `reason_<count>`, largest effect first, such as
            "int_rate = 18.2 raises bad by 0.12". Where fewer columns have an effect, the rest are
            missing values.
        """
        rows = self._read_rows(frame, history)
        return self._explain_rows(rows, self.predict_scores(rows.features), count)

    def tabulate_predictions(
        self, rows: Rows, interval: float | None = None, reasons: int = 0
    ) -> pd.DataFrame:
        """Return the table that `tabstudy predict` writes.

        Args:
            rows: The parsed rows, from `reader`.
            interval: The level of the prediction interval, or None for no interval.
            reasons: The number of reason columns.
        """
        scores, classes = self.predict_scores(rows.features), self.manifest.classes
        decided = self.apply_decision(scores)
        columns = {
            "prediction": pd.Categorical.from_codes(decided, classes) if classes else decided
        }
        if self.predictor.output == "probability":
            for index, label in enumerate(classes):
                columns[f"probability_{label}"] = scores[:, index].round(6)
        if interval is not None:
            columns["low"], columns["high"] = self._compute_bounds(
                rows.features, decided, interval
            ).T
        parts = [rows.identifiers.reset_index(drop=True), pd.DataFrame(columns)]
        if reasons:
            parts.append(self._explain_rows(rows, scores, reasons))
        return pd.concat(parts, axis=1)

    def predict_scores(self, features: pd.DataFrame) -> np.ndarray:
        """Return the predictor's scores, of shape (rows, classes) or (rows, 1)."""
        if len(features) == 0:
            return np.empty((0, max(len(self.classes_), 1)))
        if len(features) <= _CHUNK_ROWS:
            return self.predictor.predict_scores(features)
        starts = range(0, len(features), _CHUNK_ROWS)
        chunks = [features.iloc[start : start + _CHUNK_ROWS] for start in starts]
        return np.concatenate(list(map_in_threads(self.predictor.predict_scores, chunks)))

    def apply_decision(self, scores: np.ndarray) -> np.ndarray:
        """Return each row's value or class index, by the saved decision."""
        return apply_decision(scores, self.predictor.output, self.manifest.decision.factors)

    def _read_rows(self, frame: RawRows, history: RawRows | None) -> Rows:
        column_names = self.manifest.preparation.reading.columns
        rows = self.reader.read(
            convert_rows(frame, column_names),
            None if history is None else convert_rows(history, column_names),
        )
        for note in rows.notes:
            warnings.warn(note, stacklevel=3)
        return rows

    def _compute_bounds(
        self, features: pd.DataFrame, predicted: np.ndarray, level: float
    ) -> np.ndarray:
        if self.manifest.classes:
            raise TabstudyError("Intervals are for a numeric target. Classes have probabilities.")
        if self._intervals is None:
            raise ModelFormatError(
                "This model's format is from before intervals. Run `dvc repro` to save it again."
            )
        if len(features) == 0:
            return np.empty((0, 2))
        return self._intervals.compute_bounds(features, predicted, level)

    def _explain_rows(self, rows: Rows, scores: np.ndarray, count: int) -> pd.DataFrame:
        manifest, classes = self.manifest, self.manifest.classes
        if not manifest.typical:
            raise ModelFormatError(
                "This model's format is from before reasons. Run `dvc repro` to save it again."
            )
        groups: dict[str, list[str]] = {}
        for feature, source in manifest.preparation.map_feature_sources(
            self.predictor.inputs
        ).items():
            groups.setdefault(source, []).append(feature)
        if count < 1:
            raise ConfigError(f"The count of reasons must be at least 1; got {count}.")
        if len(scores) == 0:
            return explanations.tabulate_reasons([], count)

        # The positive class of two, the predicted class of more, or column 0 for regression.
        explained_indices = (
            self.apply_decision(scores)
            if len(classes) > 2
            else np.full(len(scores), len(classes) // 2)
        )
        effects = explanations.compute_effects(
            self.predictor, rows.features, explained_indices, groups, manifest.typical
        )
        values = {}
        for source, features in groups.items():
            if source == manifest.target:  # its lags
                values[f"earlier {source}"] = rows.features[features[0]]
            else:
                values[source] = rows.cleaned[source]
        subjects = [f"{manifest.target} {label}" for label in classes] or [manifest.target]
        return explanations.format_reasons(
            effects, values, [subjects[index] for index in explained_indices], count
        )


@dataclass
class _WithCustomCode(Wrapper):
    """A predictor whose imports of `custom`, however late, resolve to the model's own copy."""

    output: Output
    snapshot: custom.Snapshot

    def predict_scores(self, frame: Columns) -> np.ndarray:
        with self.snapshot.activate():
            return self.inner.predict_scores(frame)


def _load_predictor(
    directory: Path, manifest: Manifest, trust: Sequence[str]
) -> tuple[Predictor, Intervals | None]:
    """Load the predictor and, if the model has them, its intervals."""
    path = directory / paths.MODEL
    if manifest.format_version == 1:
        return load_format_1(path, manifest.sha256, trust), None
    if manifest.custom_code and custom.PACKAGE not in trust:
        raise ModelFormatError(
            f"This model runs its authors' own code, which is in {directory / custom.PACKAGE}. "
            f"If you trust it, add --trust {custom.PACKAGE}, or use "
            f'load(trust=["{custom.PACKAGE}"]).'
        )
    snapshot = custom.Snapshot(custom.read_files(directory)) if manifest.custom_code else None
    with snapshot.activate() if snapshot else nullcontext():
        content = serialization.load_model_file(path, manifest.sha256, trust)
    if not isinstance(content, dict) or "predictor" not in content:
        raise ModelFormatError(f"{path} is not a tabstudy model.")
    predictor, scale_model = content["predictor"], content["error_size"]
    if snapshot:
        with snapshot.activate():
            predictor = _WithCustomCode(predictor, predictor.output, snapshot)
    if scale_model is None:
        return predictor, None
    error_count = manifest.error_count or infer_error_count(manifest.errors, manifest.rows)
    return predictor, Intervals(scale_model, manifest.errors, manifest.is_positive, error_count)


def _describe_version_mismatches(manifest: Manifest) -> list[str]:
    """Return a warning, in a list, if a library's version differs from the saved one.

    tabstudy's own version is ignored, since each release reads the earlier formats.
    """
    mismatches = [
        f"{name} {saved_version} (now {installed_version})"
        for name, saved_version in manifest.versions.items()
        if name != "tabstudy"
        and (installed_version := getattr(sys.modules.get(name), "__version__", saved_version))
        != saved_version
    ]
    if not mismatches:
        return []
    return [f"The model was saved with {', '.join(mismatches)}. Its predictions may differ."]


def _parse_labels(labels: list[str]) -> np.ndarray:
    """Type `labels` as pandas would, so that predictions compare equal to a frame's target."""
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,17})", label) for label in labels):
        return np.array(labels, dtype=np.int64)
    if {label.lower() for label in labels} == {"false", "true"}:
        return np.array([label.lower() == "true" for label in labels])
    return np.array(labels, dtype=object)
