# @package _global_
# Each study as its published analysis set it up: dvc exp run -S +preset=published
defaults:
  - override /study@studies.adult: published_adult
  - override /study@studies.credit: published_credit
  - override /study@studies.savings: published_savings
  - override /study@studies.saver: published_saver
