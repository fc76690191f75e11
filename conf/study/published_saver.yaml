# The three classifiers of "Indian Savings Predictor".
defaults:
  - base
  - /features@features.engineered: household
  - /model@models.linear: logistic
  - /model@models.forest: forest
  - /model@models.gradient_boosting: gradient_boosting
  - _self_

question: Is a household a Low, Mid or High saver?
dataset: savings
target: Desired_Savings_Percentage
classes: [Low, Mid, High]
cut: true
drop: [Desired_Savings, Disposable_Income]
metrics: [f1_macro, accuracy, precision_High]
calibrate: false  # the source does not

models:
  linear: {features: engineered}
  forest:
    features: engineered
    params: {n_estimators: 200, max_samples: 0.5}
  gradient_boosting:
    features: engineered
    params: {max_features: sqrt}
