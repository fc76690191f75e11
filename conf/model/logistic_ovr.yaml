# One-vs-rest logistic regression.
classifier: sklearn.multiclass.OneVsRestClassifier
encoding: onehot
features: raw
params:
  estimator:
    _target_: sklearn.linear_model.LogisticRegression
    alpha: 1.0
    max_iter: 1000
