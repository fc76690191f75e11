# The saved model stores every training row, and says so in metadata.json.
classifier: sklearn.neighbors.KNeighborsClassifier
regressor: sklearn.neighbors.KNeighborsRegressor
encoding: onehot
features: raw
params:
  n_neighbors: 15
  weights: uniform
  algorithm: brute  # a k-d tree or ball tree is not among the trusted types of a saved model
