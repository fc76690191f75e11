"""Any scikit-learn transformer as a feature step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from tabstudy.core.columns import Columns
from tabstudy.core.table import Table
from tabstudy.features.step import Step, get_column_type, match_columns


@dataclass(kw_only=True, eq=False, repr=False)
class Transformer(Step):
    """Apply `transformer` to a frame of the named columns, or by default of all numeric ones."""

    transformer: Any
    keep: bool = False

    def select_columns(self, frame: Columns) -> list[str]:
        types = ("number",) if self.columns is None else ("number", "category", "text")
        return match_columns(frame, self.columns, types)

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> Columns:
        if hasattr(self.transformer, "fit_transform"):
            outputs = self.transformer.fit_transform(frame, table.target)
        else:
            outputs = self.transformer.fit(frame, table.target).transform(frame)
        width = _convert_to_frame(outputs).shape[1]
        if isinstance(outputs, pd.DataFrame):
            names = list(outputs)
        elif hasattr(self.transformer, "get_feature_names_out"):
            names = list(self.transformer.get_feature_names_out())
        elif width == frame.shape[1]:
            names = [f"{name}_{type(self.transformer).__name__}" for name in frame]
        else:
            names = [f"{type(self.transformer).__name__}_{index + 1}" for index in range(width)]
        self.names_ = [str(name) for name in names]
        return self._name_outputs(outputs)

    def make(self, frame: pd.DataFrame) -> Columns:
        return self._name_outputs(self.transformer.transform(frame))

    def _name_outputs(self, outputs: Any) -> Columns:
        columns = {}
        for name, (_, column) in zip(self.names_, _convert_to_frame(outputs).items(), strict=True):
            if get_column_type(column) == "number":
                columns[name] = column.to_numpy(dtype=float)
            else:
                columns[name] = pd.Categorical(column.astype("str"))
        return columns


def _convert_to_frame(outputs: Any) -> pd.DataFrame:
    if isinstance(outputs, pd.DataFrame):
        return outputs
    return pd.DataFrame(
        outputs.toarray() if issparse(outputs) else np.asarray(outputs)
    ).infer_objects()
