source: sample  # `tabstudy import credit` switches to the real file
credit: parisrohan/credit-score-classification on Kaggle, CC0
files: {train: train.csv}
sha256:
  train.csv: d2ebcc056a64c48710b1aeb96777155835d372d7ad202529f64666011d214da0
download:
  url: https://www.kaggle.com/api/v1/datasets/download/parisrohan/credit-score-classification
sample: credit
identifier: ID
columns:  # a value outside min and max is a data-entry error, and becomes a missing value
  ID: id
  Customer_ID: id
  Month: month
  Name: id  # identifiers are never features, and are written nowhere
  Age: {type: number, strip: _, min: 14, max: 100}
  SSN: {type: id, missing: ["#F%$D@*&8"]}
  Occupation: {type: category, missing: [_______]}
  Annual_Income: {type: number, strip: _, min: 0, max: 300000}
  Monthly_Inhand_Salary: number
  Num_Bank_Accounts: {type: number, min: 0, max: 20}
  Num_Credit_Card: {type: number, min: 0, max: 20}
  Interest_Rate: {type: number, min: 0, max: 40}
  Num_of_Loan: {type: number, strip: _, min: 0, max: 15}
  Type_of_Loan: text
  Delay_from_due_date: number
  Num_of_Delayed_Payment: {type: number, strip: _, min: 0, max: 40}
  Changed_Credit_Limit: {type: number, missing: [_]}
  Num_Credit_Inquiries: {type: number, min: 0, max: 25}
  Credit_Mix: {type: category, missing: [_]}
  Outstanding_Debt: {type: number, strip: _}
  Credit_Utilization_Ratio: number
  Credit_History_Age: {type: number, units: {year: 12, month: 1}}
  Payment_of_Min_Amount: {type: category, missing: [NM]}
  Total_EMI_per_month: {type: number, min: 0, max: 2000}
  Amount_invested_monthly: {type: number, missing: [__10000__]}
  Payment_Behaviour: {type: category, missing: ["!@9#%8"]}
  Monthly_Balance: {type: number, missing: [__-333333333333333333333333333__]}
  Credit_Score: category
