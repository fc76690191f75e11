# Unpruned trees, each on a bootstrap sample.
classifier: sklearn.ensemble.BaggingClassifier
regressor: sklearn.ensemble.BaggingRegressor
encoding: ordinal
features: raw
params:
  n_estimators: 30
  max_samples: 1.0
  max_features: 1.0
  random_state: 0
