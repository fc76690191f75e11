# The guard stage in stages/dvc.yaml runs first. It writes each stage's fingerprint: the versions of
# tabstudy and the libraries, and custom/ where the settings name it. `inputs` and `runs` in
# params.yaml are derived from the settings.
stages:
  fetch:
    foreach: ${inputs}
    do:
      cmd: python -m stages fetch ${key}
      deps:
        - stages/fetch.py
        - data/checked
        - data/fingerprints/fetch/${key}.json
        - ${item.path}
      params:
        - inputs.${key}
        - datasets.${key}.files
      outs:
        - data/raw/${key}

  prepare:
    foreach: ${studies}
    do:
      cmd: python -m stages prepare ${key}
      deps:
        - stages/prepare.py
        - data/fingerprints/prepare/${key}.json
        - data/raw/${item.dataset}
      params:
        - datasets.${item.dataset}
        - studies.${key}.target
        - studies.${key}.classes
        - studies.${key}.cut
        - studies.${key}.drop
        - studies.${key}.group
        - studies.${key}.time
        - studies.${key}.weight
        - studies.${key}.history
        - studies.${key}.lags
        - studies.${key}.split
        - studies.${key}.allow
      outs:
        - data/prepared/${key}

  train:
    foreach: ${runs}
    do:
      cmd: python -m stages train ${item.study} ${item.model}
      deps:
        - stages/train.py
        - data/fingerprints/train/${key}.json
        - data/prepared/${item.study}/table.parquet
      params:
        - studies.${item.study}.models.${item.model}
        - studies.${item.study}.features.${item.features}
        - runs.${key}  # any `transform` and `monotone`, and a search's `metrics` and `decision`
      outs:
        - data/runs/${item.study}/${item.model}

  evaluate:
    foreach: ${studies}
    do:
      cmd: python -m stages evaluate ${key}
      deps:
        - stages/evaluate.py
        - data/fingerprints/evaluate/${key}.json
        - data/fingerprints/settings/${key}.json  # shows which settings the metrics are of
        - data/prepared/${key}
        - data/runs/${key}
      params:
        - studies.${key}.metrics
        - studies.${key}.decision
        - studies.${key}.calibrate
        - studies.${key}.champion
      outs:
        - data/evaluated/${key}
      metrics:
        - metrics/${key}: {cache: false}
      plots:
        - data/plots/${key}: {template: stages/plots.vl.json}

  finalize:
    foreach: ${studies}
    do:
      cmd: python -m stages finalize ${key}
      deps:
        - stages/finalize.py
        - data/fingerprints/finalize/${key}.json
        - data/prepared/${key}
        - data/evaluated/${key}/champion
        - metrics/${key}/champion.json  # by which `predict` detects a model older than the metrics
      params:
        - studies.${key}.final_fit
        - studies.${key}.decision
      outs:
        - models/${key}
