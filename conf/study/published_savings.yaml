# The five regressors of "Indian Savings Predictor".
defaults:
  - base
  - /features@features.engineered: household
  - /model@models.linear_raw: linear_regression
  - /model@models.linear: linear_regression
  - /model@models.forest: forest
  - /model@models.gradient_boosting: gradient_boosting
  - /model@models.gradient_boosting_tuned: gradient_boosting
  - _self_

question: What share of its income does a household aim to save?
dataset: savings
target: Desired_Savings_Percentage
drop: [Desired_Savings, Disposable_Income]
metrics: [r2, rmse, mae]
calibrate: false  # the source does not

models:
  linear: {features: engineered}
  forest:
    features: engineered
    params: {n_estimators: 50, max_depth: 8, max_features: 0.33}
  gradient_boosting: {features: engineered}
  gradient_boosting_tuned:
    features: engineered
    params: {subsample: 0.6}
    search:  # 12 random draws x 3 folds. The source gives no ranges, so these are cheap ones.
      trials: 12
      sampler: random
      space:
        n_estimators: {low: 20, high: 50}
        learning_rate: {low: 0.1, high: 0.3, log: true}
        max_depth: {low: 1, high: 3}
        min_samples_leaf: {low: 1, high: 50}
