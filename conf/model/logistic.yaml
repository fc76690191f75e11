# L2-regularised logistic regression, multinomial where there are more than two classes.
classifier: sklearn.linear_model.LogisticRegression
encoding: onehot
features: raw
params:
  alpha: 1.0
  max_iter: 1000
  class_weight: null
