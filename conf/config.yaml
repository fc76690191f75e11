# After an edit anywhere in conf/, run `tabstudy sync` to compose it into params.yaml.
defaults:
  - _self_
  - enabled_studies  # each file of conf/enabled/, which is where `tabstudy add` lists a study
  - dataset@datasets.adult: adult
  - dataset@datasets.credit: credit
  - dataset@datasets.savings: savings
  - study@studies.adult: adult
  - study@studies.credit: credit
  - study@studies.savings: savings
  - study@studies.saver: saver

datasets: {}
studies: {}

# For the loops of dvc.yaml. tabstudy derives them from the settings above.
inputs: ${derived:inputs}
runs: ${derived:runs}
