# Estimates the score on known groups' later rows: the last quarter of the periods is held out.
split: {by: time, test_size: 0.25}
lags: {horizon: 2}  # a label is known two periods after its own
reasons:
  split: The latest months are held out, so the score is for known customers, later.
