classifier: catboost.CatBoostClassifier
regressor: catboost.CatBoostRegressor
encoding: native
features: raw
early_stopping: null  # or the number of rounds with no lower validation loss after which to stop
params:
  iterations: 300
  learning_rate: 0.08
  depth: 6
  l2_leaf_reg: 3.0
  random_state: 0
