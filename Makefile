# `repro` and `install` are those of a study repository, with this checkout instead of a pin.
PRINT_REQUIREMENTS = echo --editable .
include tabstudy/template/files/Makefile

PYTEST = .venv/bin/python -m pytest --numprocesses auto --dist worksteal

.PHONY: test test-long lint

test: .venv/.dev
	$(PYTEST) -m "not long"

test-long: .venv/.dev
	$(PYTEST) -m long

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy

.venv/.dev: .venv/.installed
	$(PIP_INSTALL) --editable '.[dev,dask]'
	@touch $@
