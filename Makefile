# A Mac's make is too old for .SHELLFLAGS.
SHELL := bash -o pipefail

PYTHON ?= python3
VENV := .venv
INSTALL := $(VENV)/bin/python -m pip install --disable-pip-version-check --no-compile
PINNED := --constraint envs/requirements.txt
# Of pip's hundreds of lines, these show the large downloads and the start of unpacking.
BRIEFLY := | sed -Eun 's/^ *(Downloading|Using cached) ([^-]+)-.*\(([0-9]{2,}\.. MB)\)/  \2, \3/p; s/^Installing collected.*/  unpacking/p'
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
# pip would compile every file of every package. Python compiles the few that are imported, and has to keep them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow test-gpu test-browser test-workflow test-matrix test-slurm test-install test-lowest lint setup

run: $(VENV)/.installed
	@$(VENV)/bin/snakemake --cores all --quiet host progress rules

# tests/targets.py gives each test one target. Without the `=`, pytest would take `workflow` for the folder.
PYTEST := $(VENV)/bin/pytest --durations 15
ON_ALL_CORES := --numprocesses auto --maxprocesses 8

test: setup
	$(PYTEST) $(ON_ALL_CORES) --dist loadfile --target=quick

test-slow test-gpu test-browser: test-%: setup
	$(PYTEST) $(ON_ALL_CORES) --dist loadfile --target=$*

test-workflow: setup
	$(PYTEST) $(ON_ALL_CORES) --dist worksteal --target=workflow

test-matrix: setup
	$(PYTEST) $(ON_ALL_CORES) --dist loadgroup --target=matrix

# These mostly wait, so there are more processes than cores. Each starts a cluster of its own.
test-slurm: setup
	$(PYTEST) --numprocesses 4 --dist worksteal --target=slurm

test-install: setup
	$(PYTEST) --target=install

# With the oldest versions that pyproject.toml allows, whatever the tools for tests would like.
test-lowest: setup
	$(VENV)/bin/uv venv --clear --python $(PYTHON) $(VENV)-lowest
	$(VENV)/bin/uv pip install --python $(VENV)-lowest $(PINNED) --editable '.[dev]'
	$(VENV)/bin/uv pip install --python $(VENV)-lowest --resolution lowest-direct --upgrade --requirement pyproject.toml
	$(MAKE) test test-slow test-gpu test-browser test-workflow VENV=$(VENV)-lowest --old-file setup

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	DENO_NO_UPDATE_CHECK=1 $(VENV)/bin/deno lint
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/snakefmt --check Snakefile workflow
	$(VENV)/bin/snakemake --lint

setup: $(VENV)/.installed-dev

$(VENV)/.installed: pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 16) or sys.exit("henad needs Python 3.11 to 3.15: make PYTHON=python3.13")'
	@$(PYTHON) -c 'import shutil, sys; sys.version_info < (3, 14) or shutil.which("cc") or sys.exit("From Python 3.14 on, installing Snakemake needs a C compiler. Install one, or: make PYTHON=python3.13")'
	@$(PYTHON) -c 'import shutil, sys; sys.version_info < (3, 15) or shutil.which("c++") or sys.exit("With Python 3.15, installing pymoo needs a C++ compiler. Install one, or: make PYTHON=python3.13")'
	@echo "Making $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@# The pip that comes with Python 3.11 takes twice as long.
	@$(INSTALL) --quiet 'pip>=26'
	@echo "Installing henad and its dependencies there, once"
	@$(INSTALL) $(PINNED) --editable . $(BRIEFLY)
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	@echo "Installing the tools for tests and checks"
	@$(INSTALL) $(PINNED) --editable '.[dev]' $(BRIEFLY)
	@echo "Compiling the installed Python files"
	@$(VENV)/bin/python -W ignore -m compileall -qq -j 0 -x /tests/ $(VENV)/lib henad
	@touch $@
