"""The import path of the Gaussian process in users' conf/model/. It is in `estimators`."""

from tabstudy.estimators.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor

__all__ = ["GaussianProcessClassifier", "GaussianProcessRegressor"]
