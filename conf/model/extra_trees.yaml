# Extremely randomised trees: random split thresholds are faster and smoother than a random forest's.
classifier: sklearn.ensemble.ExtraTreesClassifier
regressor: sklearn.ensemble.ExtraTreesRegressor
encoding: ordinal
features: raw
params:
  n_estimators: 100
  max_depth: null
  min_samples_leaf: 3
  max_features: 0.4
  random_state: 0
