"""One script for each stage of dvc.yaml. Each loads its inputs, calls the library and saves."""
