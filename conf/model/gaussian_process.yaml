# An additive spline model plus a low-rank Gaussian process with a Matérn 3/2 kernel. Its L2 penalties
# are learned by evidence maximisation.
classifier: tabstudy.modeling.gaussian_process.GaussianProcessClassifier
regressor: tabstudy.modeling.gaussian_process.GaussianProcessRegressor
encoding: splines
features: raw
scale_target: true
params:
  centres: {by_rows: {tiny: 300, large: 150, huge: 0}}
  length_scale: 2.0
  max_features: {by_rows: {tiny: 800, large: 400, huge: 200}}
  random_state: 0
