# The models of a university lecture on classification, on its split by row.
defaults:
  - base
  - /split@_here_: row
  - /model@models.baseline: baseline
  - /model@models.linear: logistic
  - /model@models.linear_ovr: logistic_ovr
  - /model@models.tree: tree
  - /model@models.pruned_tree: pruned_tree
  - /model@models.bagging: bagging
  - /model@models.forest: forest
  - _self_

question: Is a customer's credit score Poor, Standard or Good?
dataset: credit
target: Credit_Score
classes: [Poor, Standard, Good]
drop: [Type_of_Loan]
group: Customer_ID
time: Month
metrics: [f1_macro, accuracy, recall_Poor]
calibrate: false  # the source does not

models:
  tree:
    params: {max_depth: 12}
  pruned_tree:
    search: {space: {ccp_alpha: [0.00003, 0.0001, 0.0003]}}
  bagging:
    params: {n_estimators: 20, max_samples: 0.5}
  forest:
    params: {n_estimators: 60, min_samples_leaf: 2}
