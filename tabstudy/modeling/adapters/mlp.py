"""The adapter for tabstudy's MLP, whose fit takes the validation rows for early stopping."""

from typing import Any, override

from tabstudy.modeling.adapters import base
from tabstudy.modeling.adapters.base import SklearnEstimator, TrainingData


class MLPAdapter(base.LibraryAdapter):
    rounds_parameter = "max_iter"

    @override
    def fit_estimator(self, estimator: Any, training: TrainingData) -> tuple[base.Estimator, int]:
        estimator.fit(
            *training.rows,
            validation=training.validation,
            early_stopping_rounds=training.early_stopping_rounds,
        )
        return SklearnEstimator(estimator, bool(training.class_indices)), estimator.n_iter_
