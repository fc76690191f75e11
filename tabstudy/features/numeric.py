"""Steps for numeric columns."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from tabstudy.core.columns import Columns
from tabstudy.core.table import Table
from tabstudy.features.step import Step, match_columns


@dataclass(kw_only=True, eq=False, repr=False)
class Flag(Step):
    """Add an indicator of whether each column exceeds `above`. Missing values stay missing."""

    is_monotone = True
    replaces = "nothing"
    above: float = 0

    def make(self, frame: pd.DataFrame) -> Columns:
        return {
            f"{name}>{self.above:g}": (column > self.above).astype(float).where(column.notna())
            for name, column in frame.items()
        }


@dataclass(kw_only=True, eq=False, repr=False)
class Log(Step):
    """Apply the signed logarithm, sign(x) * log(1 + abs(x))."""

    is_monotone = True
    keep: bool = False

    def make(self, frame: pd.DataFrame) -> Columns:
        return {
            f"log_{name}": np.sign(column) * np.log1p(column.abs())
            for name, column in frame.items()
        }


@dataclass(kw_only=True, eq=False, repr=False)
class Ratio(Step):
    """Add the sum of the columns divided by the column `over`. Division by 0 gives NaN."""

    replaces = "any"
    over: str
    name: str

    def select_columns(self, frame: Columns) -> list[str]:
        self.summed_ = super().select_columns(frame)
        return match_columns(frame, [*self.summed_, self.over], self.reads)

    def make(self, frame: pd.DataFrame) -> Columns:
        total = frame[self.summed_].to_numpy().sum(axis=1)
        return {self.name: total / frame[self.over].replace(0, np.nan)}


@dataclass(kw_only=True, eq=False, repr=False)
class Buckets(Step):
    """Discretize at `edges`, or into `bins` quantiles. Intervals are closed on the right."""

    replaces = "nothing"
    edges: list[float] | None = None
    bins: int = 5

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        probabilities = np.linspace(0, 1, self.bins + 1)[1:-1]
        self.edges_ = {
            name: np.unique(self.edges or column.quantile(probabilities).dropna()).tolist()
            for name, column in frame.items()
        }

    def make(self, frame: pd.DataFrame) -> Columns:
        outputs = {}
        for name, edges in self.edges_.items():
            bounds = [-np.inf, *edges, np.inf]
            labels = [f"({low:.15g}, {high:.15g}]" for low, high in pairwise(bounds)]
            outputs[f"{name}_bucket"] = pd.cut(frame[name], bounds, labels=labels, ordered=False)
        return outputs


@dataclass(kw_only=True, eq=False, repr=False)
class Clip(Step):
    """Clip to Tukey's fences, [Q1 - factor * IQR, Q3 + factor * IQR]."""

    is_monotone = True
    factor: float = 1.5

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        low, high = frame.quantile([0.25, 0.75]).to_numpy()
        # Where the quartiles are equal, clipping would leave a constant.
        margin = np.where(high > low, self.factor * (high - low), np.inf)
        self.low_, self.high_ = np.nan_to_num(low) - margin, np.nan_to_num(high) + margin

    def make(self, frame: pd.DataFrame) -> Columns:
        return dict(zip(frame, np.clip(frame.to_numpy(), self.low_, self.high_).T, strict=True))


def _build_imputing_pipeline(*steps: Any) -> Pipeline:
    return make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), *steps)


@dataclass(kw_only=True, eq=False, repr=False)
class Polynomial(Step):
    """Add the powers and products of the columns, from degree 2 to `degree`."""

    replaces = "nothing"
    degree: int = 2

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        terms = PolynomialFeatures((2, self.degree), include_bias=False)
        self.pipeline_ = _build_imputing_pipeline(terms).fit(frame.to_numpy())

    def make(self, frame: pd.DataFrame) -> Columns:
        names = self.pipeline_[-1].get_feature_names_out(self.columns_)
        return dict(zip(names, self.pipeline_.transform(frame.to_numpy()).T, strict=True))


@dataclass(kw_only=True, eq=False, repr=False)
class Components(Step):
    """Replace the standardized columns with their principal components.

    `components` is a count, or the fraction of the variance to retain.
    """

    components: int | float = 2
    name: str = "component"
    keep: bool = False

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        pca = PCA(self.components, svd_solver="covariance_eigh")
        self.pipeline_ = _build_imputing_pipeline(StandardScaler(), pca).fit(frame.to_numpy())

    def make(self, frame: pd.DataFrame) -> Columns:
        scores = self.pipeline_.transform(frame.to_numpy()).T
        return {f"{self.name}_{number}": score for number, score in enumerate(scores, start=1)}


@dataclass(kw_only=True, eq=False, repr=False)
class Clusters(Step):
    """Run k-means on the standardized columns.

    The outputs are the cluster, the distances to the centroids, and inverse-distance memberships.
    """

    replaces = "nothing"
    k: int = 4
    name: str = "cluster"

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        kmeans = KMeans(self.k, n_init=10, random_state=seed)
        self.pipeline_ = _build_imputing_pipeline(StandardScaler(), kmeans).fit(frame.to_numpy())

    def make(self, frame: pd.DataFrame) -> Columns:
        distances = self.pipeline_.transform(frame.to_numpy())
        inverse_distances = 1 / (distances + 1e-9)
        labels = [str(number) for number in range(1, self.k + 1)]
        outputs = {
            self.name: pd.Categorical.from_codes(distances.argmin(axis=1), labels),
            f"{self.name}_distance": distances.min(axis=1),
        }
        for index, label in enumerate(labels):
            outputs[f"{self.name}_{label}_distance"] = distances[:, index]
            outputs[f"{self.name}_{label}_membership"] = inverse_distances[
                :, index
            ] / inverse_distances.sum(axis=1)
        return outputs
