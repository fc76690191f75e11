"""A model's scores for held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudy.core import folds
from tabstudy.core.table import Table, read_parquet, write_parquet
from tabstudy.core.task import Output

_ROW_COLUMNS = ("row", "group", "fold", "target", "weight", "period")
_DECIDED_COLUMN = "decided"
USER_COLUMN_PREFIX = "column:"  # prefixes the columns of `rows` that a custom metric reads


@dataclass(frozen=True)
class Predictions:
    """Out-of-fold scores for the training rows, and the refitted model's for the test rows."""

    rows: pd.DataFrame
    scores: np.ndarray  # a column for each class, or one of predicted values
    output: Output
    classes: list[str]
    forward: bool = False  # whether the folds follow each other in time
    decided: np.ndarray | None = None  # each row's predicted class index, set by evaluate

    @classmethod
    def from_parts(
        cls, table: Table, parts: list[tuple[np.ndarray, np.ndarray]], output: Output
    ) -> Self:
        """Concatenate `parts`, each a fit's (row indices, scores), in the table's row order."""
        indices = np.concatenate([part_indices for part_indices, _ in parts])
        order = np.argsort(indices)
        scores = np.concatenate([scores for _, scores in parts])[order]
        columns = [name for name in _ROW_COLUMNS if name in table.rows]
        rows = table.rows[columns].iloc[indices[order]].reset_index(drop=True)
        return cls(rows, scores, output, table.classes, table.forward)

    @property
    def target(self) -> np.ndarray:
        return self.rows["target"].to_numpy()

    @property
    def weights(self) -> np.ndarray | None:
        return self.rows["weight"].to_numpy() if "weight" in self.rows else None

    def find_fold_indices(self, fold: int) -> np.ndarray:
        """Return the indices of the rows in `fold`."""
        return folds.find_indices(self.rows["fold"].to_numpy() == fold)

    @property
    def folds(self) -> list[np.ndarray]:
        """The row indices of each cross-validation fold."""
        return [self.find_fold_indices(fold) for fold in range(1, self.rows["fold"].max() + 1)]

    @property
    def test_indices(self) -> np.ndarray:
        """The indices of the test rows."""
        return self.find_fold_indices(folds.TEST)

    def find_prediction_indices(
        self, table: Table, indices: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Return the indices here of the rows of `table` at `indices`, omitting unscored rows."""
        return folds.find_indices(np.isin(self.rows["row"], table.rows["row"].to_numpy()[indices]))

    def find_table_indices(self, table: Table) -> np.ndarray:
        """Return the indices in `table` of the scored rows."""
        return folds.find_indices(np.isin(table.rows["row"], self.rows["row"]))

    def save(self, path: Path) -> None:
        scores = pd.DataFrame(self.scores, columns=_list_score_columns(self.output, self.classes))
        frame = pd.concat([self.rows, scores], axis=1)
        if self.decided is not None:
            frame[_DECIDED_COLUMN] = self.decided
        metadata = {"output": self.output, "classes": self.classes, "forward": self.forward}
        write_parquet(path, frame, metadata, high_cardinality_columns=["row", "group", *scores])

    @classmethod
    def load(cls, path: Path) -> Self:
        frame, metadata = read_parquet(path)
        decided = frame.pop(_DECIDED_COLUMN).to_numpy() if _DECIDED_COLUMN in frame else None
        names = _list_score_columns(metadata["output"], metadata["classes"])
        return cls(frame.drop(columns=names), frame[names].to_numpy(), decided=decided, **metadata)

    @classmethod
    def load_all(cls, paths: Mapping[str, Path]) -> dict[str, Self]:
        """Load several models' predictions for the same rows. They share one `rows` frame."""
        loaded: dict[str, Self] = {}
        for name, path in paths.items():
            predictions = cls.load(path)
            loaded[name] = replace(predictions, rows=next(iter(loaded.values()), predictions).rows)
        return loaded


def _list_score_columns(output: Output, classes: list[str]) -> list[str]:
    return [f"{output}_{label}" for label in classes] or ["prediction"]
