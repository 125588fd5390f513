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

.PHONY: run test test-matrix test-slurm test-install test-lowest lint setup

run: $(VENV)/.installed
	@$(VENV)/bin/snakemake --cores all --quiet host progress rules

test: setup
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 8 --dist loadfile -m "not slurm and not install and not matrix"

test-matrix: setup
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 8 -m matrix

# These mostly wait, so there are more processes than cores. Each starts a cluster of its own.
test-slurm: setup
	$(VENV)/bin/pytest --numprocesses 4 --dist worksteal -m slurm

test-install: setup
	$(VENV)/bin/pytest -m install

# With the oldest versions that pyproject.toml allows, whatever the tools for tests would like.
test-lowest: setup
	$(VENV)/bin/uv venv --clear --python $(PYTHON) $(VENV)-lowest
	$(VENV)/bin/uv pip install --python $(VENV)-lowest $(PINNED) --editable '.[dev]'
	$(VENV)/bin/uv pip install --python $(VENV)-lowest --resolution lowest-direct --upgrade --requirement pyproject.toml
	$(MAKE) test VENV=$(VENV)-lowest --old-file setup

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
