# The defaults of every study. tabstudy's docs/configuration.md describes the keys.
question: ""
classes: []
cut: false
drop: []
group: null
time: null
weight: null
history: []
lags: null
split: {by: random, test_size: 0.2, stratify: false, deduplicate: false, folds: 5, seed: 42, gap: 0, allow: ""}
allow: {}
transform: null
monotone: {}
calibrate: auto
decision: {weights: {}, threshold: null, costs: {}}
champion: null
final_fit: auto
features:
  raw: {}
