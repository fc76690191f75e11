"""Try settings on the metrics, estimators and feature steps themselves, without any data."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from tabstudy.config.composition import compose_lineup
from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import ConfigError, TabstudyError, check_name
from tabstudy.core.settings import FeatureSet, Model, Study
from tabstudy.core.table import Table
from tabstudy.evaluation.decisions import get_threshold_metric
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.features.sets import Features
from tabstudy.modeling import adapters
from tabstudy.modeling.adapters.validation import validate_model
from tabstudy.modeling.sizing import SIZE_THRESHOLDS, resolve_selectors
from tabstudy.preparation.derived_features import derive_features

_MAX_ROW_THRESHOLD = max(SIZE_THRESHOLDS.values())  # at which every hyperparameter has a value


def check_metrics(dataset: Dataset, study: Study) -> None:
    metrics = build_metrics(study.task)
    for name in study.metrics:
        if name == "cost" and name not in metrics:
            raise ConfigError("cost needs decision.costs.")
        check_name("metric", name, metrics)
        for column in metrics[name].columns:
            check_name("column", column, study.list_predictors(dataset) + study.drop, name)
    if study.decision.threshold == "auto":
        get_threshold_metric(study.task)


def check_model(model: Model, classes: list[str], is_weighted: bool, is_monotone: bool) -> None:
    validate_model(model, len(classes), is_weighted, is_monotone)


def check_columns(dataset: Dataset, study: Study, feature_sets: dict[str, FeatureSet]) -> None:
    """Fit each feature set on a few generated rows, to find any column that a step lacks."""
    table, views = _generate_table(dataset, study), study.report
    for column in [
        *views.categories,
        *sum(views.pairs, ()),
        *views.subgroups,
        *views.profile_ignores,
    ]:
        check_name("column", column, [*table.features, *study.drop], "report")
    for key, steps in feature_sets.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                Features(steps, "native").fit_transform(table, 0, study.monotone)
        except TabstudyError as error:
            raise ConfigError(f"{key}: {error}") from None


def _generate_table(dataset: Dataset, study: Study) -> Table:
    row_count = max(100, 2 * len(study.classes))
    random, row_indices = np.random.RandomState(0), np.arange(row_count)
    words = pd.Series(["some", "words"] * (row_count // 2))
    examples = {
        "category": words.astype("category"),
        "text": words,
        "date": pd.to_datetime(row_indices),
    }
    frame = pd.DataFrame(
        {n: examples.get(c.type, random.rand(row_count)) for n, c in dataset.columns.items()}
    )
    features, history = derive_features(frame, dataset, study)
    target = row_indices % len(study.classes) if study.classes else random.rand(row_count)
    return Table(
        features,
        pd.DataFrame({"target": target, "fold_group": row_indices}),
        study.classes,
        history,
        study.drop,
        forward=False,
    )


def list_unweighted_models(conf_directory: Path, lineup_name: str, classifies: bool) -> list[str]:
    """Return the models of a line-up that cannot take row weights."""
    model_names = []
    for name, settings in compose_lineup(conf_directory, lineup_name)["models"].items():
        model_class = adapters.import_estimator_class(Model.model_validate(settings), classifies)
        params = resolve_selectors(settings["params"], _MAX_ROW_THRESHOLD, 2 if classifies else 0)
        if not adapters.get_adapter(model_class).supports_weights(model_class, params):
            model_names.append(name)
    return model_names
