# Predicts the training rows' class frequencies, or their mean target.
classifier: sklearn.dummy.DummyClassifier
regressor: sklearn.dummy.DummyRegressor
encoding: ordinal
features: raw
params: {}
