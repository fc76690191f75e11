classifier: sklearn.naive_bayes.GaussianNB
encoding: ordinal
features: raw
params:
  var_smoothing: 1.0e-9
