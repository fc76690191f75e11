# Diverse models, whose errors the blend can average out. by_rows, by_work, by_classes and by_task
# make a hyperparameter depend on the table: see "A line-up" in tabstudy's docs/configuration.md.
defaults:
  - base
  - /model@models.linear: linear
  - /model@models.gaussian_process: gaussian_process
  - /model@models.forest: extra_trees
  - /model@models.lightgbm: lightgbm
  - /model@models.lightgbm_linear: lightgbm
  - /model@models.catboost: catboost
  - /model@models.mlp: mlp
  - _self_

models:
  forest:  # small leaves, which exploit near-duplicate rows
    params:
      n_estimators: {by_rows: {tiny: 100, medium: 50, large: 20, huge: 15}}
      min_samples_leaf:  # a leaf of one row would give probabilities of 0
        by_rows: {tiny: {by_task: {classifier: 2, regressor: 1}}, medium: 2, large: 6, huge: 50}
      max_features:
        by_task:
          classifier: {by_rows: {tiny: 0.5, large: 0.3}}
          regressor: {by_rows: {tiny: 0.7, large: 0.5}}
  lightgbm:  # large trees, which capture high-order interactions
    early_stopping: 40
    params:
      n_estimators: {by_classes: {few: {by_work: {tiny: 1200, large: 500, huge: 300}}, many: 100}}
      learning_rate: {by_classes: {few: {by_work: {tiny: 0.06, large: 0.07, huge: 0.15}}, many: 0.15}}
      num_leaves: {by_rows: {tiny: 32, small: 64, medium: 96, large: 128}}
      min_child_samples: {by_rows: {tiny: 3, large: 10}}
      subsample: 0.8
      colsample_bytree: 0.35
      reg_lambda: 1.0
      max_bin: 127
      cat_smooth: 20
      min_data_per_group: 20
      max_cat_to_onehot: 8
  lightgbm_linear:  # a linear model in each leaf, so it extrapolates a trend into a long tail
    encoding: onehot
    scale_target: true
    early_stopping: 20
    params:
      linear_tree: true
      linear_lambda: 10.0
      n_estimators: {by_classes: {few: {by_work: {tiny: 600, medium: 400, large: 200, huge: 100}}, many: 30}}
      learning_rate: {by_classes: {few: {by_work: {tiny: 0.06, medium: 0.12, huge: 0.2}}, many: 0.2}}
      num_leaves: {by_rows: {tiny: 8, medium: 16}}
      min_child_samples: {by_rows: {tiny: 10, medium: 20}}
      subsample: 0.8
      colsample_bytree: 0.7
  catboost:
    early_stopping: 40
    params:
      iterations: {by_classes: {few: {by_work: {tiny: 1200, large: 700, huge: 300}}, many: 120}}
      learning_rate: {by_classes: {few: {by_work: {tiny: 0.06, large: 0.1, huge: 0.2}}, many: 0.25}}
      depth: {by_classes: {few: {by_rows: {tiny: 5, small: 6}}, many: 4}}
      rsm: 0.5
      border_count: 96
      one_hot_max_size: 255  # CatBoost's target statistics take twice as long, and score no better
  mlp:  # the splines let it fit a sharp non-linearity in one column
    encoding: splines
    steps: {crosses: {kind: crosses}}  # not for every model, to keep the blend diverse
