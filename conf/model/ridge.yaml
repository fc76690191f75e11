regressor: sklearn.linear_model.Ridge
encoding: onehot
features: raw
params:
  alpha: 1.0
