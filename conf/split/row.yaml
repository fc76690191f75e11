# Estimates the score on further rows of known groups, so it rewards memorising the groups.
split:
  by: random
  stratify: true
  allow: The published analysis splits by row, and this split is for comparing with it.
reasons:
  split: Rows are drawn at random, so the score rewards remembering groups.
