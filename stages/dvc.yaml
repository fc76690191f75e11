# Every stage of ../dvc.yaml comes after this one. It is kept apart because DVC rewrites a lock file
# after each stage, which is slow for a long one, and this stage runs even when no other does.
stages:
  check:
    wdir: ..
    cmd: python -m stages check
    always_changed: true  # DVC cannot see for itself that a library has been upgraded
    outs:
      - data/checked: {cache: false}
