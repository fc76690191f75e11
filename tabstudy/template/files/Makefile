PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
PIP = .venv/bin/python -m pip --quiet
PIP_INSTALL = $(PIP) install --constraint constraints.txt
# The pin is a wheel or a git URL. The name `tabstudy` on a package index may be another project's.
PRINT_REQUIREMENTS ?= .venv/bin/python -c 'import tomllib; \
  project = tomllib.load(open("pyproject.toml", "rb")); \
  print(project["tool"]["tabstudy"]["requirement"], \
        *project["project"].get("dependencies", []), sep="\n")'

.PHONY: repro install

repro: .venv/.openmp  ## Run every study and its report
	.venv/bin/python -m tabstudy repro
	.venv/bin/python -m tabstudy leaderboard

install: .venv/.installed

# tabstudy is uninstalled first, since pip keeps another commit that has the same version number.
.venv/.installed: .python-version pyproject.toml constraints.txt $(wildcard vendor/*.whl)
	@test -x .venv/bin/python || $(PYTHON) -m venv .venv || { \
	  echo "Install Python $(PYTHON_VERSION), or say where it is: make PYTHON=PATH" >&2; exit 1; }
	@.venv/bin/python --version | grep -qF "Python $(PYTHON_VERSION)" || { \
	  echo ".venv is not of Python $(PYTHON_VERSION). Delete it, and run make again." >&2; exit 1; }
	@$(PRINT_REQUIREMENTS) > .venv/requirements.txt
	@rm -f $@
	$(PIP) --quiet uninstall --yes tabstudy
	$(PIP_INSTALL) --requirement .venv/requirements.txt
	@touch $@

# The boosters' wheels link to the system's OpenMP, which pip cannot install.
.venv/.openmp: .venv/.installed
	@error=$$(.venv/bin/python -c 'import lightgbm, xgboost' 2>&1) || { \
	  echo "$$error" | tail -n 12; \
	  case "$$error" in *libomp*|*libgomp*|*OpenMP*) \
	    echo "LightGBM and XGBoost need OpenMP. Install it, and run make again:"; \
	    echo "  macOS:           brew install libomp"; \
	    echo "  Debian, Ubuntu:  sudo apt-get install libgomp1"; \
	    echo "  Fedora, RHEL:    sudo dnf install libgomp";; \
	  esac; exit 1; } >&2
	@touch $@
