# Pre-pruned: it stops growing at these limits.
classifier: sklearn.tree.DecisionTreeClassifier
regressor: sklearn.tree.DecisionTreeRegressor
encoding: ordinal
features: raw
params:
  max_depth: 8
  min_samples_leaf: 20
  max_leaf_nodes: null
  max_features: null
  ccp_alpha: 0.0
  random_state: 0
