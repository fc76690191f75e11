"""One module for each estimator library, with a subclass of `base.LibraryAdapter`."""

import importlib
from typing import Any

from tabstudy.core.errors import ConfigError
from tabstudy.core.instantiation import import_object
from tabstudy.core.settings import Model
from tabstudy.modeling.adapters.base import LibraryAdapter

# By the prefix of an estimator's module: its adapter's path, relative to this package.
_ADAPTERS = {
    "lightgbm": "lightgbm.LightGBMAdapter",
    "xgboost": "xgboost.XGBoostAdapter",
    "catboost": "catboost.CatBoostAdapter",
    "sklearn": "scikit_learn.ScikitLearnAdapter",
    "tabstudy.estimators.gaussian_process": "gaussian_process.GaussianProcessAdapter",
    "tabstudy.estimators.mlp": "mlp.MLPAdapter",
}


def import_estimator_class(model: Model, is_classification: bool) -> Any:
    """Import and return the model's classifier or regressor class."""
    path = model.classifier if is_classification else model.regressor
    if path is None:
        raise ConfigError(
            f"this model has no {'classifier' if is_classification else 'regressor'}."
        )
    return import_object(path)


def get_adapter(estimator_type: Any) -> LibraryAdapter:
    """Return the adapter for an estimator class, or the base adapter if its library has none.

    An adapter's module is imported on demand, so that no other library has to be installed.
    """
    for prefix, path in _ADAPTERS.items():
        if f"{estimator_type.__module__}.".startswith(f"{prefix}."):
            module_name, class_name = path.split(".")
            module = importlib.import_module(f"{__name__}.{module_name}")
            return getattr(module, class_name)(get_adapter)
    return LibraryAdapter(get_adapter)
