# One model of each classic family. by_rows, by_work and by_task make a hyperparameter depend on
# the table: see "A line-up" in tabstudy's docs/configuration.md.
defaults:
  - base
  - /model@models.linear: linear
  - /model@models.tree: tree
  - /model@models.forest: forest
  - /model@models.xgboost: xgboost
  - /model@models.lightgbm: lightgbm
  - _self_

models:
  tree:
    params:
      min_samples_leaf: {by_rows: {tiny: 8, small: 14, medium: 28, large: 60, huge: 100}}
  forest:
    params:
      n_estimators: {by_rows: {tiny: 100, huge: 30}}
      min_samples_leaf: {by_rows: {tiny: 2, small: 3, medium: 7, large: 15, huge: 25}}
      max_features: {by_task: {classifier: sqrt, regressor: 0.33}}
      max_samples: {by_rows: {tiny: null, large: 0.3, huge: 25000}}
      oob_score: {by_rows: {tiny: true, huge: false}}
  xgboost:
    early_stopping: 20
    params:
      n_estimators: {by_work: {tiny: 600, huge: 200}}
      learning_rate: {by_work: {tiny: 0.05, large: 0.1, huge: 0.2}}
      max_depth: 5
      colsample_bytree: 0.8
  lightgbm:
    early_stopping: 20
    params:
      n_estimators: {by_work: {tiny: 600, huge: 200}}
      learning_rate: {by_work: {tiny: 0.05, large: 0.1, huge: 0.2}}
      min_child_samples: {by_rows: {tiny: 8, small: 14, medium: 28, large: 60, huge: 100}}
      colsample_bytree: 0.8
      reg_lambda: 1.0
