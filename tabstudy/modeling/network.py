"""The import path of the MLP in users' conf/model/. It is implemented in `estimators.mlp`."""

from tabstudy.estimators.mlp import NetworkClassifier, NetworkRegressor

__all__ = ["NetworkClassifier", "NetworkRegressor"]
