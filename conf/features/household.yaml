# The engineered features of "Indian Savings Predictor". Steps run from top to bottom.
flags: {kind: flag, columns: [Loan_Repayment, Education]}
expense_ratio:
  kind: ratio
  name: expense_ratio
  over: Income
  columns: [Rent, Loan_Repayment, Insurance, Groceries, Transport, Eating_Out, Entertainment, Utilities, Healthcare, Education, Miscellaneous]
discretionary_ratio:
  kind: ratio
  name: discretionary_ratio
  over: Income
  columns: [Eating_Out, Entertainment, Miscellaneous]
essential_ratio:
  kind: ratio
  name: essential_ratio
  over: Income
  columns: [Rent, Groceries, Utilities, Healthcare, Transport]
potential_ratio:
  kind: ratio
  name: potential_ratio
  over: Income
  columns: [Potential_Savings_*]
# Log income replaces income: with both, a linear model extrapolates wildly for the richest.
logs: {kind: log, columns: [Income]}
spending_logs:
  kind: log
  keep: true
  columns: [Rent, Loan_Repayment, Insurance, Groceries, Transport, Eating_Out, Entertainment, Utilities, Healthcare, Education, Miscellaneous]
ages: {kind: buckets, columns: [Age], edges: [25, 35, 45, 55]}
dependents: {kind: buckets, columns: [Dependents], edges: [0, 2]}
squares: {kind: polynomial, columns: [log_Income, Age], degree: 2}
pca: {kind: pca, name: potential, columns: [Potential_Savings_*], components: 2}
clusters: {kind: kmeans, columns: [log_Income, "*_ratio"], k: 4}
