# Minimal cost-complexity pruning. For regression, ccp_alpha is in the target's squared units.
classifier: sklearn.tree.DecisionTreeClassifier
regressor: sklearn.tree.DecisionTreeRegressor
encoding: ordinal
features: raw
params:
  ccp_alpha: 0.0002
  min_samples_leaf: 5
  random_state: 0
