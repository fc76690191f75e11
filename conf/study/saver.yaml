defaults:
  - base
  - /features@features.engineered: household
  - /model@models.baseline: baseline
  - /model@models.linear: logistic
  - /model@models.tree: tree
  - /model@models.forest: forest
  - /model@models.xgboost: xgboost
  - /model@models.lightgbm: lightgbm
  - _self_

question: Is a household a Low, Mid or High saver?
dataset: savings
target: Desired_Savings_Percentage
classes: [Low, Mid, High]
cut: true  # at the training rows' tertiles
drop: [Desired_Savings, Disposable_Income]
reasons:
  leaks:
    Desired_Savings: in most rows it is Income × Desired_Savings_Percentage / 100, so with Income it gives the target away.
    Disposable_Income: it is Income less the eleven expenses, and it is the cap on Desired_Savings.
metrics: [f1_macro, accuracy, precision_High]

# Low and Mid are indistinguishable in the lowest income bracket, so every good model ties.
models:
  linear:
    features: engineered
    params:
      solver: newton-cholesky  # unlike lbfgs, it converges to the same fit on any processor
  tree:
    params:
      max_depth: 14
  forest:
    params:
      n_estimators: 60
      max_samples: 0.5
  xgboost:
    params:
      n_estimators: 30
      max_bin: 128
  lightgbm:
    params:
      learning_rate: 0.2
      colsample_bytree: 0.5

report:
  categories: [Occupation, City_Tier]
  pairs: [[Occupation, City_Tier], [Age, Income]]
