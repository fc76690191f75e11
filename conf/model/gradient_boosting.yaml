classifier: sklearn.ensemble.GradientBoostingClassifier
regressor: sklearn.ensemble.GradientBoostingRegressor
encoding: ordinal
features: raw
params:
  n_estimators: 100
  learning_rate: 0.1
  max_depth: 3
  min_samples_leaf: 1
  max_features: null
  subsample: 1.0
  random_state: 0
