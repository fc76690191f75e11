"""The adapter for tabstudy's Gaussian process, whose fit takes the structure of the columns."""

from typing import Any, override

from tabstudy.modeling.adapters import base
from tabstudy.modeling.adapters.base import SklearnEstimator, TrainingData


class GaussianProcessAdapter(base.LibraryAdapter):
    @override
    def fit_estimator(self, estimator: Any, training: TrainingData) -> tuple[base.Estimator, int]:
        estimator.fit(*training.rows, structure=training.column_structure)
        return SklearnEstimator(estimator, bool(training.class_indices)), 0
