defaults:
  - base
  - /model@models.baseline: baseline
  - /model@models.linear: logistic
  - /model@models.tree: tree
  - /model@models.forest: forest
  - /model@models.xgboost: xgboost
  - /model@models.lightgbm: lightgbm
  - _self_

question: Does a person earn over 50K?
dataset: adult
target: income
classes: ["<=50K", ">50K"]  # the second is the positive class
split: {by: files, deduplicate: true}
reasons:
  split: UCI's own split keeps the scores comparable with published ones. Repeated training rows are dropped, and so are test rows that occur in training.
metrics: [roc_auc, accuracy, log_loss]

features:
  amounts:
    # The same exact amounts recur, and act as categories.
    amounts: {kind: target, columns: [capital-gain, capital-loss, fnlwgt]}
    education: {kind: drop, columns: [education]}  # education-num is its ordinal code

models:
  linear:
    features: amounts
    params:
      solver: newton-cholesky  # unlike lbfgs, it converges to the same fit on any processor
  tree:
    params:
      max_depth: 10
  forest:
    features: amounts
    params:
      max_samples: 0.5
  xgboost:
    features: amounts
    params:
      n_estimators: 300
      learning_rate: 0.05
      max_depth: 6
      min_child_weight: 0.7
      colsample_bytree: 0.48
      reg_lambda: 1.8
      max_cat_to_onehot: 64
      max_bin: 1024
  lightgbm:
    features: amounts
    params:
      n_estimators: 250
      learning_rate: 0.05
      num_leaves: 19
      min_child_samples: 4
      colsample_bytree: 0.5
      reg_lambda: 5.0
      max_bin: 1023
      cat_smooth: 50

report:
  categories: [education, occupation, marital-status]
  pairs: [[age, education-num]]
  subgroups: [sex, race]
  profile_ignores: [fnlwgt]  # a survey weight, not an attribute of the person
