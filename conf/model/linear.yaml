# Logistic regression for classification, and ridge regression for a numeric target.
classifier: sklearn.linear_model.LogisticRegression
regressor: sklearn.linear_model.Ridge
encoding: onehot
features: raw
params:
  alpha: 1.0
  max_iter: {by_task: {classifier: 1000}}
  class_weight: {by_task: {classifier: null}}
