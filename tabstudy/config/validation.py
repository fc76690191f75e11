"""Reject settings that only the estimators, steps and metrics themselves can check.

Importing those takes seconds. So each check that has passed is recorded in `.dvc/tmp/`, and the
module `dry_run` is imported only for settings or code that are new.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tabstudy.config.custom_paths import check_data_paths
from tabstudy.core import custom, paths
from tabstudy.core.errors import ConfigError, TabstudyError
from tabstudy.core.library import compute_library_digest, get_library_version
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Model, Settings

_ESTIMATOR_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")


def validate_settings(repository: Repository, settings: Settings) -> None:
    """Raise for a metric, hyperparameter, step or column that does not exist."""
    code_identity = [
        compute_library_digest(),
        custom.compute_file_digests(repository.root),
        [get_library_version(name) for name in _ESTIMATOR_LIBRARIES],
    ]

    def run_check(function_name: str, *arguments: Any) -> None:
        """Call a function of `dry_run`, unless it has accepted these arguments before."""
        key = repr((code_identity, function_name, arguments)).encode()
        marker = repository / paths.VALIDATED / hashlib.sha256(key).hexdigest()
        if not marker.exists():
            from tabstudy.config import dry_run

            getattr(dry_run, function_name)(*arguments)
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()

    for study_name, study in settings.studies.items():
        if f'"{custom.PACKAGE}.' in study.model_dump_json(include={"models", "features"}):
            check_data_paths(repository)
        dataset = settings.datasets[study.dataset]
        study_without_models = study.model_copy(update={"models": {}, "features": {}})
        with _prefix_errors(f"studies.{study_name}.metrics"):
            run_check("check_metrics", dataset, study_without_models)
        feature_sets = {}  # the steps of each model, by the key that an error should name
        for model_name, model in study.models.items():
            with _prefix_errors(f"studies.{study_name}.models.{model_name}"):
                flags = bool(study.weight), bool(study.monotone)
                run_check("check_model", _generalize_numbers(model), study.classes, *flags)
            key = f"models.{model_name}.steps" if model.steps else f"features.{model.features}"
            feature_sets[key] = study.get_steps(model)
        with _prefix_errors(f"studies.{study_name}"):
            run_check("check_columns", dataset, study_without_models, feature_sets)


@contextmanager
def _prefix_errors(key: str) -> Iterator[None]:
    try:
        yield
    except TabstudyError as error:
        raise ConfigError(f"{key}: {error}") from None


def _generalize_numbers(model: Model) -> Model:
    """Replace each numeric hyperparameter by a representative, so that a sweep is checked once.

    An estimator judges numbers when it is fitted. Validation asks only whether one is 0, 1 or
    neither, unless a string such as `tree_method: exact` switches a booster's parameters off. Then
    it compares them with the library's defaults, so they are kept.
    """
    is_sklearn = (model.classifier or model.regressor or "").startswith("sklearn.")
    if not is_sklearn and any(isinstance(value, str) for value in model.params.values()):
        return model
    params = {
        name: 0.5 if type(value) in (int, float) and value not in (0, 1) else value
        for name, value in model.params.items()
    }
    return model.model_copy(update={"params": params})
