regressor: sklearn.linear_model.LinearRegression
encoding: onehot
features: raw
params:
  fit_intercept: true
