# A linear model on a Nyström approximation of the RBF kernel. Its cost is linear in the rows.
# The saved model stores n_components training rows, and says so in metadata.json.
classifier: sklearn.pipeline.Pipeline
regressor: sklearn.pipeline.Pipeline
encoding: robust
features: raw
scale_target: true
params:
  steps:
    - - kernel
      - _target_: sklearn.kernel_approximation.Nystroem
        n_components: {by_rows: {tiny: 200, small: 400, huge: 100}}
    - - linear
      - by_task:
          classifier: {_target_: sklearn.linear_model.LogisticRegression, alpha: 0.3, max_iter: 300}
          regressor: {_target_: sklearn.linear_model.Ridge, alpha: 0.3}
