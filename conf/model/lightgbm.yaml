classifier: lightgbm.LGBMClassifier
regressor: lightgbm.LGBMRegressor
encoding: native
features: raw
early_stopping: null  # or the number of rounds with no lower validation loss after which to stop
params:  # LightGBM's own defaults
  n_estimators: 100
  learning_rate: 0.1
  num_leaves: 31
  max_depth: -1
  min_child_samples: 20
  subsample: 1.0
  colsample_bytree: 1.0
  reg_lambda: 0.0
  max_bin: 255
  random_state: 0
