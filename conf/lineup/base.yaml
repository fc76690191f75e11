# The defaults of every line-up.
defaults:
  - /model@models.baseline: baseline
  - _self_

features:
  raw:  # each step runs after the study's own, and is skipped if no column has its input type
    text_shape: {kind: shape, last: true}
    text: {kind: tfidf, folds: 4, last: true}
    many_valued: {kind: target, least: 20, smooth: 2, last: true}
  bare: {}

models:
  baseline:
    features: bare
