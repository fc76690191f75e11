# "Income Level Prediction Using R" (Kopru), and "Adult Income Classification" (Xu, Chen and Chen).
defaults:
  - base
  - /model@models.baseline: baseline
  - /model@models.linear: logistic
  - /model@models.tree: pruned_tree
  - /model@models.forest: forest
  - /model@models.svm: svm
  - /model@models.linear_raw: logistic
  - /model@models.knn_raw: knn
  - /model@models.naive_bayes_raw: naive_bayes
  - /model@models.tree_raw: tree
  - /model@models.forest_raw: forest
  - /model@models.linear_bounded: logistic
  - /model@models.knn_bounded: knn
  - /model@models.naive_bayes_bounded: naive_bayes
  - /model@models.tree_bounded: tree
  - /model@models.forest_bounded: forest
  - /model@models.linear_binned: logistic
  - /model@models.knn_binned: knn
  - /model@models.naive_bayes_binned: naive_bayes
  - /model@models.tree_binned: tree
  - /model@models.forest_binned: forest
  - /model@models.linear_pca: logistic
  - /model@models.knn_pca: knn
  - /model@models.naive_bayes_pca: naive_bayes
  - /model@models.tree_pca: tree
  - /model@models.forest_pca: forest
  - _self_

question: Does a person earn over 50K?
dataset: adult
target: income
classes: ["<=50K", ">50K"]
split: {by: files, deduplicate: true}
metrics: [balanced_accuracy, accuracy, roc_auc]
calibrate: false  # the source does not

features:
  plain: {}
  raw:
    fill: {kind: impute}
    codes: {kind: ordinal}
  bounded:
    weight: {kind: drop, columns: [fnlwgt]}  # a t-test finds it unrelated to income
    outliers: {kind: clip}
    fill: {kind: impute}
    codes: {kind: ordinal}
  binned:
    fill: {kind: impute}
    amounts: {kind: buckets, columns: [capital-gain, capital-loss], edges: [0, 2000, 5000], keep: false}
    bins: {kind: buckets, bins: 5, keep: false}
    rare: {kind: rare, share: 0.01}
  pca:
    fill: {kind: impute}
    codes: {kind: ordinal}
    components: {kind: pca, components: 0.9}

models:
  # Kopru: 13 settings of four families. The values tried are ours.
  baseline: {features: plain}
  linear:
    features: plain
    search: {folds: 5, space: {alpha: [100.0, 10.0, 1.0, 0.1]}}
  tree:
    features: plain
    encoding: onehot
    search: {folds: 5, space: {ccp_alpha: [0.0001, 0.0003, 0.001, 0.003]}}
  forest:
    features: plain
    params: {n_estimators: 500, min_samples_leaf: 3, max_samples: 0.5}
    search: {folds: 5, space: {max_features: [2, 4]}}
  svm:
    features: plain
    search: {folds: 5, space: {C: [0.01, 0.1, 1.0]}}

  # Xu, Chen and Chen: five algorithms over four feature scenarios.
  linear_raw: {features: raw}
  knn_raw: {features: raw}
  naive_bayes_raw: {features: raw}
  tree_raw: {features: raw}
  forest_raw: {features: raw, params: {n_estimators: 50}}
  linear_bounded: {features: bounded}
  knn_bounded: {features: bounded}
  naive_bayes_bounded: {features: bounded}
  tree_bounded: {features: bounded}
  forest_bounded: {features: bounded, params: {n_estimators: 50}}
  linear_binned: {features: binned}
  knn_binned: {features: binned}
  naive_bayes_binned: {features: binned}
  tree_binned: {features: binned}
  forest_binned: {features: binned, params: {n_estimators: 50}}
  linear_pca: {features: pca}
  knn_pca: {features: pca}
  naive_bayes_pca: {features: pca}
  tree_pca: {features: pca}
  forest_pca: {features: pca, params: {n_estimators: 50}}
