# After an edit anywhere in conf/, run `tabstudy sync` to compose it into params.yaml.
defaults:
  - _self_
  - enabled_studies  # each file of conf/enabled/, which is where `tabstudy add` lists a study

datasets: {}
studies: {}

# For the loops of dvc.yaml. tabstudy derives them from the settings above.
inputs: ${derived:inputs}
runs: ${derived:runs}
