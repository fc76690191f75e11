# The standard models, and further candidates for the blend.
defaults:
  - standard
  - /model@models.mlp_smooth: mlp
  - /model@models.catboost_cautious: catboost
  - /model@models.catboost_deep: catboost
  - /model@models.gaussian_fine: gaussian_process
  - _self_

features:
  raw:
    text: {folds: 10, topics: 24}

models:
  catboost:
    steps: {arithmetic: {kind: arithmetic}}
  mlp_smooth:  # strong weight decay, for a low signal-to-noise ratio
    encoding: splines
    params:
      weight_decay: 0.4
  catboost_cautious:  # strongly regularised, for a low signal-to-noise ratio
    steps: {arithmetic: {kind: arithmetic}}
    early_stopping: 40
    params:
      iterations: {by_classes: {few: {by_work: {tiny: 1200, large: 700, huge: 300}}, many: 120}}
      learning_rate: {by_classes: {few: {by_work: {tiny: 0.1, huge: 0.2}}, many: 0.25}}
      boosting_type: {by_classes: {few: {by_work: {tiny: Ordered, large: Plain}}, many: Plain}}
      depth: {by_classes: {few: {by_work: {tiny: 4, large: 3}}, many: 3}}
      leaf_estimation_iterations: 1
      rsm: 0.5
      border_count: 64
      one_hot_max_size: 255
  catboost_deep:
    early_stopping: 60
    params:
      iterations: {by_classes: {few: {by_work: {tiny: 1500, medium: 1200, large: 500, huge: 300}}, many: 200}}
      learning_rate: {by_classes: {few: {by_work: {tiny: 0.04, medium: 0.05, large: 0.1, huge: 0.2}}, many: 0.15}}
      depth: {by_classes: {few: {by_rows: {tiny: 6, small: 7, large: 8}}, many: 5}}
      rsm: 0.5
      random_strength: 2
      border_count: 128
      one_hot_max_size: 255
      random_state: 1  # also selects other validation rows for early stopping
  gaussian_fine:
    steps: {crosses: {kind: crosses, most: 6}}
    params:
      centres: {by_rows: {tiny: 700, large: 400, huge: 0}}
      length_scale: 1.0
      random_state: 1
