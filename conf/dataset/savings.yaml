source: sample  # `tabstudy import savings` switches to the real file
credit: shriyashjagtap/indian-personal-finance-and-spending-habits on Kaggle, MIT
files: {train: data.csv}
download:
  url: https://www.kaggle.com/api/v1/datasets/download/shriyashjagtap/indian-personal-finance-and-spending-habits?datasetVersionNumber=1
  rows: 20000  # no checksum is published
sample: savings
columns:  # no min or max: the large values are real households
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
