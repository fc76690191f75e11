"""The reference data that `monitor` compares new rows with. It is saved beside the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudy.core.errors import ModelFormatError
from tabstudy.core.predictions import Predictions
from tabstudy.core.section import Section
from tabstudy.core.table import Table, read_parquet, write_parquet
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.modeling.predictor import Predictor
from tabstudy.serving.digests import combine_digests, hash_rows, learn_vocabularies
from tabstudy.serving.distributions import Distribution
from tabstudy.serving.preparation import Preparation

FILE = "reference.parquet"

# Every final fit pays for the importances, so they score about this many rows in all.
_SHUFFLED_ROWS = 6_000
_MAX_SHUFFLED_COLUMNS = 200
_MAX_SCORED_ROWS = 1_000
_MAX_DUPLICATE_SHARE = 0.001


class Profile(Section):
    """The distributions of a model's inputs, target and scores."""

    columns: dict[str, Distribution]  # the input columns, in the rows that the model was fitted on
    importance: dict[str, float]  # each column's permutation importance, normalized to sum to 1
    # The next three are of held-out rows. In-sample scores are overconfident.
    target: Distribution
    predicted: Distribution
    scores: list[Distribution]  # for each class, or of the value
    own_scores: list[Distribution]  # the same, of the saved model for a sample of its own rows
    vocabularies: dict[str, list[str]] = {}  # see `digests.hash_rows`. Format 2 has none


@dataclass(frozen=True)
class Reference:
    """A model's profile, and the digests of the rows that it was fitted on."""

    profile: Profile
    # A digest of each row's `values`. Where those often repeat, also of its `values_and_key`. Each
    # column is sorted on its own.
    fitted: pd.DataFrame

    @classmethod
    def load(cls, directory: Path, model_description: str) -> Self:
        """Load it from a model's `directory`. `model_description` begins the error message."""
        if not (directory / FILE).is_file():
            raise ModelFormatError(
                f"{model_description} has no {FILE}: it was saved by tabstudy 0.1.0, or the file "
                "was removed. `monitor` needs it: run `dvc repro` to save the model again, and "
                "name a revision from after that to --against."
            )
        fitted, metadata = read_parquet(directory / FILE)
        if "key" in fitted:  # format 2
            fitted = _tabulate_digests(fitted["values"].to_numpy(), fitted["key"].to_numpy())
        return cls(Profile.model_validate(metadata), fitted)

    def was_fitted_on(
        self, features: pd.DataFrame, target: np.ndarray, keys: np.ndarray | None
    ) -> np.ndarray:
        """Mark the rows that equal a training row, in the target and in every predictor column.

        Where rows are often equal by chance, their identifiers, group and time must agree too.
        """
        digests = hash_rows(features[list(self.profile.columns)], target, self.profile.vocabularies)
        if keys is not None and "values_and_key" in self.fitted:
            return np.isin(combine_digests(digests, keys), self.fitted["values_and_key"])
        return np.isin(digests, self.fitted["values"])


def save_reference(
    directory: Path,
    predictor: Predictor,
    table: Table,
    preparation: Preparation,
    held_out: Predictions,
) -> None:
    """Write the reference file of a model to `directory`.

    `table` holds the rows that `predictor` was fitted on, and `held_out` is from other fits.
    """
    sources = preparation.map_feature_sources(predictor.inputs)
    # Also those that the champion leaves unread, since they tell rows apart.
    names = [
        name
        for name, source in preparation.map_feature_sources(list(table.features)).items()
        if name == source
    ]
    design, held_out_design = (SamplingDesign.from_rows(t.rows) for t in (table, held_out))
    predicted = held_out.decided if table.classes else held_out.scores[:, 0]
    sample = table.features.sample(min(len(table), _MAX_SCORED_ROWS), random_state=0)
    vocabularies = learn_vocabularies(table.features[names])
    profile = Profile(
        columns={name: Distribution.from_column(table.features[name], design) for name in names},
        importance=_compute_permutation_importance(predictor, table, sources),
        target=Distribution.from_column(
            decode_target(held_out.target, table.classes), held_out_design
        ),
        predicted=Distribution.from_column(
            decode_target(np.asarray(predicted), table.classes), held_out_design
        ),
        scores=[Distribution.from_column(pd.Series(s), held_out_design) for s in held_out.scores.T],
        own_scores=[
            Distribution.from_column(pd.Series(s)) for s in predictor.predict_scores(sample).T
        ],
        vocabularies=vocabularies,
    )
    digests = hash_rows(table.features[names], table.target, vocabularies)
    fitted = _tabulate_digests(digests, table.rows["key"].to_numpy())
    write_parquet(directory / FILE, fitted, profile.model_dump())


def decode_target(target: np.ndarray, classes: Sequence[str]) -> pd.Series:
    """Return `target` as a Series, with class indices converted to labels."""
    return pd.Series(pd.Categorical.from_codes(target, classes) if classes else target)


def _tabulate_digests(digests: np.ndarray, keys: np.ndarray) -> pd.DataFrame:
    """Return `Reference.fitted`. It has no digest of a key alone, which would name an entity."""
    columns = {"values": np.sort(digests)}
    if pd.Series(digests).duplicated().mean() > _MAX_DUPLICATE_SHARE:
        columns["values_and_key"] = np.sort(combine_digests(digests, keys))
    return pd.DataFrame(columns)


def _compute_permutation_importance(
    predictor: Predictor, table: Table, sources: dict[str, str]
) -> dict[str, float]:
    """Return each input column's share of the mean absolute score change when it is shuffled.

    The features that are derived from a column are shuffled with it.
    """
    names = _rank_input_columns(table, sources)[:_MAX_SHUFFLED_COLUMNS]
    row_count = min(len(table), 300, _SHUFFLED_ROWS // max(len(names), 1))
    row_indices, shuffled_indices = np.random.default_rng(0).integers(
        len(table), size=(2, row_count)
    )
    # One call scores all the copies. In the first, no column is shuffled.
    copies = {
        feature: table.features[feature]
        .iloc[
            np.concatenate(
                [
                    row_indices,
                    *(shuffled_indices if name == source else row_indices for name in names),
                ]
            )
        ]
        .reset_index(drop=True)
        for feature, source in sources.items()
    }
    scores = predictor.predict_scores(pd.DataFrame(copies)).reshape(len(names) + 1, -1)
    score_changes = np.abs(scores[1:] - scores[0]).mean(axis=1)
    return dict(
        zip(names, (score_changes / (score_changes.sum() or 1)).round(4).tolist(), strict=True)
    )


def _rank_input_columns(table: Table, sources: dict[str, str]) -> list[str]:
    """Return the input columns: if there are too many, by falling correlation with the target."""
    features = list(sources)
    if len(set(sources.values())) > _MAX_SHUFFLED_COLUMNS:
        numbers = table.features[features].select_dtypes("number")
        with np.errstate(all="ignore"):
            correlations = numbers.corrwith(table.rows["target"]).abs().fillna(0)
        features.sort(key=lambda feature: -correlations.get(feature, 1))
    return list(dict.fromkeys(sources[feature] for feature in features))
