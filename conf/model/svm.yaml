# A linear SVM. It outputs margins, not probabilities, so it has no log_loss or brier
# with `calibrate: false`.
classifier: sklearn.svm.LinearSVC
encoding: onehot
features: raw
params:
  C: 1.0
  dual: false  # the dual solver shares one random generator between folds
  class_weight: null
