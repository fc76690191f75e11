# Estimates the score on unseen groups: all of a group's rows stay on one side of the split.
split: {by: group}
reasons:
  split: A customer's rows are much alike. Whole customers are held out, so the score is for new ones.
