classifier: xgboost.XGBClassifier
regressor: xgboost.XGBRegressor
encoding: native
features: raw
early_stopping: null  # or the number of rounds with no lower validation loss after which to stop
params:  # XGBoost's own defaults
  n_estimators: 100
  learning_rate: 0.3
  max_depth: 6
  min_child_weight: 1
  subsample: 1.0
  colsample_bytree: 1.0
  reg_lambda: 1.0
  max_bin: 256
  random_state: 0
