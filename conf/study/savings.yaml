defaults:
  - base
  - /features@features.engineered: household
  - /model@models.baseline: baseline
  - /model@models.linear: ridge
  - /model@models.tree: tree
  - /model@models.forest: forest
  - /model@models.xgboost: xgboost
  - /model@models.lightgbm: lightgbm
  - _self_

question: What share of its income does a household aim to save?
dataset: savings
target: Desired_Savings_Percentage
drop: [Desired_Savings, Disposable_Income]
reasons:
  leaks:
    Desired_Savings: in most rows it is Income × Desired_Savings_Percentage / 100, so with Income it gives the target away.
    Disposable_Income: it is Income less the eleven expenses, and it is the cap on Desired_Savings.
metrics: [r2, rmse, mae]

# The target is noise within three income brackets, so the best models are the smallest.
models:
  linear:
    features: engineered
  tree:
    params:
      max_leaf_nodes: 3
  forest:
    params:
      n_estimators: 50
      max_depth: 2
      max_features: 1.0
      min_samples_leaf: 50
  xgboost:
    encoding: ordinal  # exact splits take no categories
    params:
      tree_method: exact  # bins would blur the brackets' edges
      n_estimators: 12
      learning_rate: 1.0
      max_depth: 2
      gamma: 300  # prunes the splits that only fit noise
  lightgbm:
    params:
      n_estimators: 12
      learning_rate: 1.0
      num_leaves: 3
      min_split_gain: 300
      max_bin: 16383  # coarse bins would blur the brackets' edges
      min_data_in_bin: 1

report:
  categories: [Occupation, City_Tier]
  pairs: [[Occupation, City_Tier], [Age, Income]]
