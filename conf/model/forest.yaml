classifier: sklearn.ensemble.RandomForestClassifier
regressor: sklearn.ensemble.RandomForestRegressor
encoding: ordinal
features: raw
params:
  n_estimators: 100
  max_depth: null
  min_samples_leaf: 5
  max_features: sqrt
  max_samples: null
  oob_score: true
  random_state: 0
