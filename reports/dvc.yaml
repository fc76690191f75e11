# A pipeline of its own, so that experiments never wait for charts: dvc repro reports/dvc.yaml
# Its outputs are cheap to make again, so they stay out of the cache and its remotes.
vars:
  - ../params.yaml:studies

stages:
  diagnose:
    foreach: ${studies}
    do:
      wdir: ..
      cmd: python -m stages diagnose ${key}
      deps:
        - stages/diagnose.py
        - data/fingerprints/diagnose/${key}.json
        - data/prepared/${key}
        - data/runs/${key}
        - data/evaluated/${key}
        - models/${key}
      params:
        - studies.${key}
      outs:
        - data/diagnostics/${key}: {cache: false}

  page:
    foreach: ${studies}
    do:
      wdir: ..
      cmd: python -m stages page ${key}
      deps:
        - stages/page.py
        - data/fingerprints/page/${key}.json
        - data/diagnostics/${key}
      outs:
        - reports/${key}.html: {cache: false}
        - reports/tables/${key}: {cache: false}

  # Writes reports/index.html. With no deps or outs it runs every time, after the stages above. It
  # reads every study, so a checksum in dvc.lock would make any two branches conflict.
  index:
    wdir: ..
    cmd: python -m stages index
