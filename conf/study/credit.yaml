defaults:
  - base
  - /split@_here_: customer  # or row, or time: -S split@studies.credit=row
  - /model@models.baseline: baseline
  - /model@models.linear: logistic
  - /model@models.tree: tree
  - /model@models.forest: forest
  - /model@models.xgboost: xgboost
  - /model@models.lightgbm: lightgbm
  - _self_

question: Is a customer's credit score Poor, Standard or Good?
dataset: credit
target: Credit_Score
classes: [Poor, Standard, Good]
drop: [Type_of_Loan]
reasons:
  drop: {Type_of_Loan: The published analysis leaves it out.}
group: Customer_ID
time: Month
# A customer's own earlier months impute the missing values and reduce the noise in these columns.
history: [Credit_Mix, Outstanding_Debt, Interest_Rate, Delay_from_due_date, Num_Credit_Card, Num_Bank_Accounts, Num_of_Delayed_Payment, Changed_Credit_Limit, Num_Credit_Inquiries, Payment_of_Min_Amount, Num_of_Loan]
metrics: [f1_macro, accuracy, recall_Poor]

features:
  history:
    history: {kind: history}
    # Columns such as income add nothing in cross-validation, but let a model identify customers.
    personal:
      kind: drop
      columns: [Age, Occupation, Annual_Income, Monthly_Inhand_Salary, Credit_Utilization_Ratio, Credit_History_Age, Amount_invested_monthly, Monthly_Balance]
    # The `_history` features of these carry the same information with less noise.
    twins:
      kind: drop
      columns: [Num_Bank_Accounts, Num_Credit_Card, Interest_Rate, Num_of_Loan, Credit_Mix, Outstanding_Debt, Payment_of_Min_Amount]

models:
  linear:
    features: history
    params:
      alpha: 100.0
      solver: newton-cholesky  # unlike lbfgs, it converges to the same fit on any processor
  tree:
    features: history
    params:
      min_samples_leaf: 300
  forest:
    features: history
    params:
      min_samples_leaf: 30
      max_features: 0.4
      max_samples: 0.3
  xgboost:
    features: history
    params:
      n_estimators: 100
      learning_rate: 0.07
      max_depth: 5
      min_child_weight: 30
      colsample_bytree: 0.7
      reg_lambda: 30.0
  lightgbm:
    features: history
    params:
      n_estimators: 120
      learning_rate: 0.03
      num_leaves: 19
      min_child_samples: 150
      colsample_bytree: 0.8
      reg_lambda: 4.0

report:
  categories: [Credit_Mix, Payment_of_Min_Amount, Payment_Behaviour]
  pairs: [[Interest_Rate, Outstanding_Debt]]
