"""The adapter for scikit-learn, which ignores hyperparameters that a solver or loss never reads."""

import inspect
from typing import Any

from tabstudy.modeling.adapters import base
from tabstudy.modeling.adapters.base import Params
from tabstudy.modeling.adapters.conditions import Rules, is_either, is_enabled, is_not, is_one_of

_INTERCEPT_RULE = ("intercept_scaling", is_not("fit_intercept", "false"))
_KERNEL_RULES = [
    ("degree", is_one_of("kernel", "poly")),
    ("coef0", is_one_of("kernel", "poly", "sigmoid")),
    ("gamma", is_not("kernel", "linear")),
]
_ITERATIVE_SOLVERS = ("lsqr", "sparse_cg", "sag", "saga", "lbfgs")
# By class name, without "Classifier" or "Regressor".
_RULES: dict[str, Rules] = {
    "LogisticRegression": [
        ("intercept_scaling", is_one_of("solver", "liblinear")),
        _INTERCEPT_RULE,
    ],
    **dict.fromkeys(("LinearSVC", "LinearSVR"), (_INTERCEPT_RULE,)),
    **dict.fromkeys(("SVC", "SVR", "NuSVC", "NuSVR"), _KERNEL_RULES),
    "Ridge": [
        (
            "max_iter tol",
            is_either(is_one_of("solver", *_ITERATIVE_SOLVERS), is_enabled("positive")),
        )
    ],
    "SGD": [
        ("l1_ratio", is_one_of("penalty", "elasticnet")),
        ("validation_fraction", is_enabled("early_stopping")),
    ],
    "GradientBoosting": [
        ("alpha", is_one_of("loss", "huber", "quantile")),
        ("validation_fraction tol", is_enabled("n_iter_no_change")),
    ],
    "HistGradientBoosting": [
        ("quantile", is_one_of("loss", "quantile")),
        ("validation_fraction n_iter_no_change tol scoring", is_not("early_stopping", "false")),
    ],
    "KNeighbors": [
        ("leaf_size", is_not("algorithm", "brute")),
        ("p", is_one_of("metric", "minkowski", default="minkowski")),
    ],
    "MLP": [
        ("learning_rate momentum power_t", is_one_of("solver", "sgd")),
        ("beta_1 beta_2 epsilon", is_one_of("solver", "adam", default="adam")),
        ("max_fun", is_one_of("solver", "lbfgs")),
        ("batch_size learning_rate_init early_stopping", is_not("solver", "lbfgs")),
        ("validation_fraction", is_enabled("early_stopping")),
    ],
    "Dummy": [
        ("constant", is_one_of("strategy", "constant")),
        ("quantile", is_one_of("strategy", "quantile")),
    ],
}


class ScikitLearnAdapter(base.LibraryAdapter):
    def get_rules(self, estimator_type: Any) -> Rules:
        return _RULES.get(
            estimator_type.__name__.removesuffix("Classifier").removesuffix("Regressor"), ()
        )

    def get_defaults(self, estimator_type: Any) -> Params:
        return {
            name: value.default
            for name, value in inspect.signature(estimator_type).parameters.items()
        }
