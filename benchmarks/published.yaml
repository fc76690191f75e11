# Test figures from the published analyses, by study and by the preset's name for the model.
adult:
  baseline: {accuracy: 0.7638, balanced_accuracy: 0.5, roc_auc: 0.5, average_precision: 0.2362}
  linear: {accuracy: 0.8466, balanced_accuracy: 0.7579, roc_auc: 0.898, average_precision: 0.7354}
  tree: {accuracy: 0.8642, balanced_accuracy: 0.7792, roc_auc: 0.891, average_precision: 0.7615}
  forest: {accuracy: 0.8604, balanced_accuracy: 0.7788, roc_auc: 0.909, average_precision: 0.7933, brier: 0.0971, log_loss: 0.3137}
  svm: {accuracy: 0.848, balanced_accuracy: 0.7594, roc_auc: 0.8968, average_precision: 0.7357}
  tree_raw: {accuracy: 0.8565, precision: 0.8085}
  forest_raw: {accuracy: 0.8538, f1: 0.6336}
savings:
  linear_raw: {r2: 0.541, rmse: 2.63, mae: 1.79}
  linear: {r2: 0.711}
  forest: {r2: 0.83}
  gradient_boosting: {r2: 0.832}
  gradient_boosting_tuned: {r2: 0.834}
saver:
  linear: {accuracy: 0.649, f1_macro: 0.635, precision_High: 0.919}
  forest: {accuracy: 0.647, f1_macro: 0.641, precision_High: 0.933}
  gradient_boosting: {accuracy: 0.651, f1_macro: 0.64, precision_High: 0.933}
credit:
  tree: {accuracy: 0.71, f1_macro: 0.69}
  pruned_tree: {accuracy: 0.71, f1_macro: 0.69}
