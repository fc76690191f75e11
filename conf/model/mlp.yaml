# A multilayer perceptron with dropout, trained with AdamW.
classifier: tabstudy.modeling.network.NetworkClassifier
regressor: tabstudy.modeling.network.NetworkRegressor
encoding: robust
features: raw
scale_target: true
early_stopping: 7
params:
  hidden_layer_sizes: [128, 128]
  dropout: 0.15
  learning_rate: 0.004
  weight_decay: 0.05
  batch_size: {by_rows: {tiny: 128, large: 256, huge: 1024}}
  max_iter: 200  # rounds of 20 mini-batches, not epochs
  random_state: 0
