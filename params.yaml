datasets:
  adult:
    source: bundled
    credit: Adult, by Becker and Kohavi (1996), UCI Machine Learning Repository, CC
      BY 4.0
    files:
      train: adult.data
      test: adult.test
    sha256:
      adult.data: 5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d
      adult.test: a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05
    download:
      url: https://archive.ics.uci.edu/static/public/2/adult.zip
      sha256: 7537312dd56c2b98035880805ce99e68183a30ee468aa5329d6df0fbb3cc21bb
    header: false
    columns:
      age: number
      workclass: category
      fnlwgt: number
      education: category
      education-num:
        type: number
        aliases:
        - educational-num
      marital-status: category
      occupation: category
      relationship: category
      race: category
      sex:
        type: category
        aliases:
        - gender
      capital-gain: number
      capital-loss: number
      hours-per-week: number
      native-country: category
      income:
        type: category
        strip: .
        aliases:
        - salary
        - class
  credit:
    source: sample
    credit: parisrohan/credit-score-classification on Kaggle, CC0
    files:
      train: train.csv
    sha256:
      train.csv: d2ebcc056a64c48710b1aeb96777155835d372d7ad202529f64666011d214da0
    download:
      url: https://www.kaggle.com/api/v1/datasets/download/parisrohan/credit-score-classification
    sample: credit
    identifier: ID
    columns:
      ID: id
      Customer_ID: id
      Month: month
      Name: id
      Age:
        type: number
        strip: _
        min: 14
        max: 100
      SSN:
        type: id
        missing:
        - '#F%$D@*&8'
      Occupation:
        type: category
        missing:
        - _______
      Annual_Income:
        type: number
        strip: _
        min: 0
        max: 300000
      Monthly_Inhand_Salary: number
      Num_Bank_Accounts:
        type: number
        min: 0
        max: 20
      Num_Credit_Card:
        type: number
        min: 0
        max: 20
      Interest_Rate:
        type: number
        min: 0
        max: 40
      Num_of_Loan:
        type: number
        strip: _
        min: 0
        max: 15
      Type_of_Loan: text
      Delay_from_due_date: number
      Num_of_Delayed_Payment:
        type: number
        strip: _
        min: 0
        max: 40
      Changed_Credit_Limit:
        type: number
        missing:
        - _
      Num_Credit_Inquiries:
        type: number
        min: 0
        max: 25
      Credit_Mix:
        type: category
        missing:
        - _
      Outstanding_Debt:
        type: number
        strip: _
      Credit_Utilization_Ratio: number
      Credit_History_Age:
        type: number
        units:
          year: 12
          month: 1
      Payment_of_Min_Amount:
        type: category
        missing:
        - NM
      Total_EMI_per_month:
        type: number
        min: 0
        max: 2000
      Amount_invested_monthly:
        type: number
        missing:
        - __10000__
      Payment_Behaviour:
        type: category
        missing:
        - '!@9#%8'
      Monthly_Balance:
        type: number
        missing:
        - __-333333333333333333333333333__
      Credit_Score: category
  savings:
    source: sample
    credit: shriyashjagtap/indian-personal-finance-and-spending-habits on Kaggle,
      MIT
    files:
      train: data.csv
    download:
      url: https://www.kaggle.com/api/v1/datasets/download/shriyashjagtap/indian-personal-finance-and-spending-habits?datasetVersionNumber=1
      rows: 20000
    sample: savings
    columns:
      Income: number
      Age: number
      Dependents: number
      Occupation: category
      City_Tier: category
      Rent: number
      Loan_Repayment: number
      Insurance: number
      Groceries: number
      Transport: number
      Eating_Out: number
      Entertainment: number
      Utilities: number
      Healthcare: number
      Education: number
      Miscellaneous: number
      Desired_Savings_Percentage: number
      Desired_Savings: number
      Disposable_Income: number
      Potential_Savings_Groceries: number
      Potential_Savings_Transport: number
      Potential_Savings_Eating_Out: number
      Potential_Savings_Entertainment: number
      Potential_Savings_Utilities: number
      Potential_Savings_Healthcare: number
      Potential_Savings_Education: number
      Potential_Savings_Miscellaneous: number
studies:
  adult:
    question: Does a person earn over 50K?
    classes:
    - <=50K
    - '>50K'
    cut: false
    drop: []
    group: null
    time: null
    weight: null
    history: []
    lags: null
    split:
      by: files
      test_size: 0.2
      stratify: false
      deduplicate: true
      folds: 5
      seed: 42
      gap: 0
      allow: ''
    allow: {}
    transform: null
    monotone: {}
    calibrate: auto
    decision:
      weights: {}
      threshold: null
      costs: {}
    champion: null
    final_fit: auto
    features:
      raw: {}
      amounts:
        amounts:
          kind: target
          columns:
          - capital-gain
          - capital-loss
          - fnlwgt
        education:
          kind: drop
          columns:
          - education
    models:
      baseline:
        classifier: sklearn.dummy.DummyClassifier
        regressor: sklearn.dummy.DummyRegressor
        encoding: ordinal
        features: raw
        params: {}
      linear:
        classifier: sklearn.linear_model.LogisticRegression
        encoding: onehot
        features: amounts
        params:
          alpha: 1.0
          max_iter: 1000
          class_weight: null
          solver: newton-cholesky
      tree:
        classifier: sklearn.tree.DecisionTreeClassifier
        regressor: sklearn.tree.DecisionTreeRegressor
        encoding: ordinal
        features: raw
        params:
          max_depth: 10
          min_samples_leaf: 20
          max_leaf_nodes: null
          max_features: null
          ccp_alpha: 0.0
          random_state: 0
      forest:
        classifier: sklearn.ensemble.RandomForestClassifier
        regressor: sklearn.ensemble.RandomForestRegressor
        encoding: ordinal
        features: amounts
        params:
          n_estimators: 100
          max_depth: null
          min_samples_leaf: 5
          max_features: sqrt
          max_samples: 0.5
          oob_score: true
          random_state: 0
      xgboost:
        classifier: xgboost.XGBClassifier
        regressor: xgboost.XGBRegressor
        encoding: native
        features: amounts
        early_stopping: null
        params:
          n_estimators: 300
          learning_rate: 0.05
          max_depth: 6
          min_child_weight: 0.7
          subsample: 1.0
          colsample_bytree: 0.48
          reg_lambda: 1.8
          max_bin: 1024
          random_state: 0
          max_cat_to_onehot: 64
      lightgbm:
        classifier: lightgbm.LGBMClassifier
        regressor: lightgbm.LGBMRegressor
        encoding: native
        features: amounts
        early_stopping: null
        params:
          n_estimators: 250
          learning_rate: 0.05
          num_leaves: 19
          max_depth: -1
          min_child_samples: 4
          subsample: 1.0
          colsample_bytree: 0.5
          reg_lambda: 5.0
          max_bin: 1023
          random_state: 0
          cat_smooth: 50
    dataset: adult
    target: income
    reasons:
      split: UCI's own split keeps the scores comparable with published ones. Repeated
        training rows are dropped, and so are test rows that occur in training.
    metrics:
    - roc_auc
    - accuracy
    - log_loss
    report:
      categories:
      - education
      - occupation
      - marital-status
      pairs:
      - - age
        - education-num
      subgroups:
      - sex
      - race
      profile_ignores:
      - fnlwgt
  credit:
    question: Is a customer's credit score Poor, Standard or Good?
    classes:
    - Poor
    - Standard
    - Good
    cut: false
    drop:
    - Type_of_Loan
    group: Customer_ID
    time: Month
    weight: null
    history:
    - Credit_Mix
    - Outstanding_Debt
    - Interest_Rate
    - Delay_from_due_date
    - Num_Credit_Card
    - Num_Bank_Accounts
    - Num_of_Delayed_Payment
    - Changed_Credit_Limit
    - Num_Credit_Inquiries
    - Payment_of_Min_Amount
    - Num_of_Loan
    lags: null
    split:
      by: group
      test_size: 0.2
      stratify: false
      deduplicate: false
      folds: 5
      seed: 42
      gap: 0
      allow: ''
    allow: {}
    transform: null
    monotone: {}
    calibrate: auto
    decision:
      weights: {}
      threshold: null
      costs: {}
    champion: null
    final_fit: auto
    features:
      raw: {}
      history:
        history:
          kind: history
        personal:
          kind: drop
          columns:
          - Age
          - Occupation
          - Annual_Income
          - Monthly_Inhand_Salary
          - Credit_Utilization_Ratio
          - Credit_History_Age
          - Amount_invested_monthly
          - Monthly_Balance
        twins:
          kind: drop
          columns:
          - Num_Bank_Accounts
          - Num_Credit_Card
          - Interest_Rate
          - Num_of_Loan
          - Credit_Mix
          - Outstanding_Debt
          - Payment_of_Min_Amount
    reasons:
      split: A customer's rows are much alike. Whole customers are held out, so the
        score is for new ones.
      drop:
        Type_of_Loan: The published analysis leaves it out.
    models:
      baseline:
        classifier: sklearn.dummy.DummyClassifier
        regressor: sklearn.dummy.DummyRegressor
        encoding: ordinal
        features: raw
        params: {}
      linear:
        classifier: sklearn.linear_model.LogisticRegression
        encoding: onehot
        features: history
        params:
          alpha: 100.0
          max_iter: 1000
          class_weight: null
          solver: newton-cholesky
      tree:
        classifier: sklearn.tree.DecisionTreeClassifier
        regressor: sklearn.tree.DecisionTreeRegressor
        encoding: ordinal
        features: history
        params:
          max_depth: 8
          min_samples_leaf: 300
          max_leaf_nodes: null
          max_features: null
          ccp_alpha: 0.0
          random_state: 0
      forest:
        classifier: sklearn.ensemble.RandomForestClassifier
        regressor: sklearn.ensemble.RandomForestRegressor
        encoding: ordinal
        features: history
        params:
          n_estimators: 100
          max_depth: null
          min_samples_leaf: 30
          max_features: 0.4
          max_samples: 0.3
          oob_score: true
          random_state: 0
      xgboost:
        classifier: xgboost.XGBClassifier
        regressor: xgboost.XGBRegressor
        encoding: native
        features: history
        early_stopping: null
        params:
          n_estimators: 100
          learning_rate: 0.07
          max_depth: 5
          min_child_weight: 30
          subsample: 1.0
          colsample_bytree: 0.7
          reg_lambda: 30.0
          max_bin: 256
          random_state: 0
      lightgbm:
        classifier: lightgbm.LGBMClassifier
        regressor: lightgbm.LGBMRegressor
        encoding: native
        features: history
        early_stopping: null
        params:
          n_estimators: 120
          learning_rate: 0.03
          num_leaves: 19
          max_depth: -1
          min_child_samples: 150
          subsample: 1.0
          colsample_bytree: 0.8
          reg_lambda: 4.0
          max_bin: 255
          random_state: 0
    dataset: credit
    target: Credit_Score
    metrics:
    - f1_macro
    - accuracy
    - recall_Poor
    report:
      categories:
      - Credit_Mix
      - Payment_of_Min_Amount
      - Payment_Behaviour
      pairs:
      - - Interest_Rate
        - Outstanding_Debt
  savings:
    question: What share of its income does a household aim to save?
    classes: []
    cut: false
    drop:
    - Desired_Savings
    - Disposable_Income
    group: null
    time: null
    weight: null
    history: []
    lags: null
    split:
      by: random
      test_size: 0.2
      stratify: false
      deduplicate: false
      folds: 5
      seed: 42
      gap: 0
      allow: ''
    allow: {}
    transform: null
    monotone: {}
    calibrate: auto
    decision:
      weights: {}
      threshold: null
      costs: {}
    champion: null
    final_fit: auto
    features:
      raw: {}
      engineered:
        flags:
          kind: flag
          columns:
          - Loan_Repayment
          - Education
        expense_ratio:
          kind: ratio
          name: expense_ratio
          over: Income
          columns:
          - Rent
          - Loan_Repayment
          - Insurance
          - Groceries
          - Transport
          - Eating_Out
          - Entertainment
          - Utilities
          - Healthcare
          - Education
          - Miscellaneous
        discretionary_ratio:
          kind: ratio
          name: discretionary_ratio
          over: Income
          columns:
          - Eating_Out
          - Entertainment
          - Miscellaneous
        essential_ratio:
          kind: ratio
          name: essential_ratio
          over: Income
          columns:
          - Rent
          - Groceries
          - Utilities
          - Healthcare
          - Transport
        potential_ratio:
          kind: ratio
          name: potential_ratio
          over: Income
          columns:
          - Potential_Savings_*
        logs:
          kind: log
          columns:
          - Income
        spending_logs:
          kind: log
          keep: true
          columns:
          - Rent
          - Loan_Repayment
          - Insurance
          - Groceries
          - Transport
          - Eating_Out
          - Entertainment
          - Utilities
          - Healthcare
          - Education
          - Miscellaneous
        ages:
          kind: buckets
          columns:
          - Age
          edges:
          - 25
          - 35
          - 45
          - 55
        dependents:
          kind: buckets
          columns:
          - Dependents
          edges:
          - 0
          - 2
        squares:
          kind: polynomial
          columns:
          - log_Income
          - Age
          degree: 2
        pca:
          kind: pca
          name: potential
          columns:
          - Potential_Savings_*
          components: 2
        clusters:
          kind: kmeans
          columns:
          - log_Income
          - '*_ratio'
          k: 4
    models:
      baseline:
        classifier: sklearn.dummy.DummyClassifier
        regressor: sklearn.dummy.DummyRegressor
        encoding: ordinal
        features: raw
        params: {}
      linear:
        regressor: sklearn.linear_model.Ridge
        encoding: onehot
        features: engineered
        params:
          alpha: 1.0
      tree:
        classifier: sklearn.tree.DecisionTreeClassifier
        regressor: sklearn.tree.DecisionTreeRegressor
        encoding: ordinal
        features: raw
        params:
          max_depth: 8
          min_samples_leaf: 20
          max_leaf_nodes: 3
          max_features: null
          ccp_alpha: 0.0
          random_state: 0
      forest:
        classifier: sklearn.ensemble.RandomForestClassifier
        regressor: sklearn.ensemble.RandomForestRegressor
        encoding: ordinal
        features: raw
        params:
          n_estimators: 50
          max_depth: 2
          min_samples_leaf: 50
          max_features: 1.0
          max_samples: null
          oob_score: true
          random_state: 0
      xgboost:
        classifier: xgboost.XGBClassifier
        regressor: xgboost.XGBRegressor
        encoding: ordinal
        features: raw
        early_stopping: null
        params:
          n_estimators: 12
          learning_rate: 1.0
          max_depth: 2
          min_child_weight: 1
          subsample: 1.0
          colsample_bytree: 1.0
          reg_lambda: 1.0
          max_bin: 256
          random_state: 0
          tree_method: exact
          gamma: 300
      lightgbm:
        classifier: lightgbm.LGBMClassifier
        regressor: lightgbm.LGBMRegressor
        encoding: native
        features: raw
        early_stopping: null
        params:
          n_estimators: 12
          learning_rate: 1.0
          num_leaves: 3
          max_depth: -1
          min_child_samples: 20
          subsample: 1.0
          colsample_bytree: 1.0
          reg_lambda: 0.0
          max_bin: 16383
          random_state: 0
          min_split_gain: 300
          min_data_in_bin: 1
    dataset: savings
    target: Desired_Savings_Percentage
    reasons:
      leaks:
        Desired_Savings: in most rows it is Income × Desired_Savings_Percentage /
          100, so with Income it gives the target away.
        Disposable_Income: it is Income less the eleven expenses, and it is the cap
          on Desired_Savings.
    metrics:
    - r2
    - rmse
    - mae
    report:
      categories:
      - Occupation
      - City_Tier
      pairs:
      - - Occupation
        - City_Tier
      - - Age
        - Income
  saver:
    question: Is a household a Low, Mid or High saver?
    classes:
    - Low
    - Mid
    - High
    cut: true
    drop:
    - Desired_Savings
    - Disposable_Income
    group: null
    time: null
    weight: null
    history: []
    lags: null
    split:
      by: random
      test_size: 0.2
      stratify: false
      deduplicate: false
      folds: 5
      seed: 42
      gap: 0
      allow: ''
    allow: {}
    transform: null
    monotone: {}
    calibrate: auto
    decision:
      weights: {}
      threshold: null
      costs: {}
    champion: null
    final_fit: auto
    features:
      raw: {}
      engineered:
        flags:
          kind: flag
          columns:
          - Loan_Repayment
          - Education
        expense_ratio:
          kind: ratio
          name: expense_ratio
          over: Income
          columns:
          - Rent
          - Loan_Repayment
          - Insurance
          - Groceries
          - Transport
          - Eating_Out
          - Entertainment
          - Utilities
          - Healthcare
          - Education
          - Miscellaneous
        discretionary_ratio:
          kind: ratio
          name: discretionary_ratio
          over: Income
          columns:
          - Eating_Out
          - Entertainment
          - Miscellaneous
        essential_ratio:
          kind: ratio
          name: essential_ratio
          over: Income
          columns:
          - Rent
          - Groceries
          - Utilities
          - Healthcare
          - Transport
        potential_ratio:
          kind: ratio
          name: potential_ratio
          over: Income
          columns:
          - Potential_Savings_*
        logs:
          kind: log
          columns:
          - Income
        spending_logs:
          kind: log
          keep: true
          columns:
          - Rent
          - Loan_Repayment
          - Insurance
          - Groceries
          - Transport
          - Eating_Out
          - Entertainment
          - Utilities
          - Healthcare
          - Education
          - Miscellaneous
        ages:
          kind: buckets
          columns:
          - Age
          edges:
          - 25
          - 35
          - 45
          - 55
        dependents:
          kind: buckets
          columns:
          - Dependents
          edges:
          - 0
          - 2
        squares:
          kind: polynomial
          columns:
          - log_Income
          - Age
          degree: 2
        pca:
          kind: pca
          name: potential
          columns:
          - Potential_Savings_*
          components: 2
        clusters:
          kind: kmeans
          columns:
          - log_Income
          - '*_ratio'
          k: 4
    models:
      baseline:
        classifier: sklearn.dummy.DummyClassifier
        regressor: sklearn.dummy.DummyRegressor
        encoding: ordinal
        features: raw
        params: {}
      linear:
        classifier: sklearn.linear_model.LogisticRegression
        encoding: onehot
        features: engineered
        params:
          alpha: 1.0
          max_iter: 1000
          class_weight: null
          solver: newton-cholesky
      tree:
        classifier: sklearn.tree.DecisionTreeClassifier
        regressor: sklearn.tree.DecisionTreeRegressor
        encoding: ordinal
        features: raw
        params:
          max_depth: 14
          min_samples_leaf: 20
          max_leaf_nodes: null
          max_features: null
          ccp_alpha: 0.0
          random_state: 0
      forest:
        classifier: sklearn.ensemble.RandomForestClassifier
        regressor: sklearn.ensemble.RandomForestRegressor
        encoding: ordinal
        features: raw
        params:
          n_estimators: 60
          max_depth: null
          min_samples_leaf: 5
          max_features: sqrt
          max_samples: 0.5
          oob_score: true
          random_state: 0
      xgboost:
        classifier: xgboost.XGBClassifier
        regressor: xgboost.XGBRegressor
        encoding: native
        features: raw
        early_stopping: null
        params:
          n_estimators: 30
          learning_rate: 0.3
          max_depth: 6
          min_child_weight: 1
          subsample: 1.0
          colsample_bytree: 1.0
          reg_lambda: 1.0
          max_bin: 128
          random_state: 0
      lightgbm:
        classifier: lightgbm.LGBMClassifier
        regressor: lightgbm.LGBMRegressor
        encoding: native
        features: raw
        early_stopping: null
        params:
          n_estimators: 100
          learning_rate: 0.2
          num_leaves: 31
          max_depth: -1
          min_child_samples: 20
          subsample: 1.0
          colsample_bytree: 0.5
          reg_lambda: 0.0
          max_bin: 255
          random_state: 0
    dataset: savings
    target: Desired_Savings_Percentage
    reasons:
      leaks:
        Desired_Savings: in most rows it is Income × Desired_Savings_Percentage /
          100, so with Income it gives the target away.
        Disposable_Income: it is Income less the eleven expenses, and it is the cap
          on Desired_Savings.
    metrics:
    - f1_macro
    - accuracy
    - precision_High
    report:
      categories:
      - Occupation
      - City_Tier
      pairs:
      - - Occupation
        - City_Tier
      - - Age
        - Income
inputs:
  adult:
    source: bundled
    path: data/bundled/adult
    sha256:
      adult.data: 5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d
      adult.test: a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05
  credit:
    source: sample
    path: stages/__init__.py
    sample: credit
  savings:
    source: sample
    path: stages/__init__.py
    sample: savings
runs:
  adult-baseline:
    study: adult
    model: baseline
    features: raw
  adult-linear:
    study: adult
    model: linear
    features: amounts
  adult-tree:
    study: adult
    model: tree
    features: raw
  adult-forest:
    study: adult
    model: forest
    features: amounts
  adult-xgboost:
    study: adult
    model: xgboost
    features: amounts
  adult-lightgbm:
    study: adult
    model: lightgbm
    features: amounts
  credit-baseline:
    study: credit
    model: baseline
    features: raw
  credit-linear:
    study: credit
    model: linear
    features: history
  credit-tree:
    study: credit
    model: tree
    features: history
  credit-forest:
    study: credit
    model: forest
    features: history
  credit-xgboost:
    study: credit
    model: xgboost
    features: history
  credit-lightgbm:
    study: credit
    model: lightgbm
    features: history
  savings-baseline:
    study: savings
    model: baseline
    features: raw
  savings-linear:
    study: savings
    model: linear
    features: engineered
  savings-tree:
    study: savings
    model: tree
    features: raw
  savings-forest:
    study: savings
    model: forest
    features: raw
  savings-xgboost:
    study: savings
    model: xgboost
    features: raw
  savings-lightgbm:
    study: savings
    model: lightgbm
    features: raw
  saver-baseline:
    study: saver
    model: baseline
    features: raw
  saver-linear:
    study: saver
    model: linear
    features: engineered
  saver-tree:
    study: saver
    model: tree
    features: raw
  saver-forest:
    study: saver
    model: forest
    features: raw
  saver-xgboost:
    study: saver
    model: xgboost
    features: raw
  saver-lightgbm:
    study: saver
    model: lightgbm
    features: raw
