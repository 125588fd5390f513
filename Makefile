PYTHON ?= python3
VENV := .venv
INSTALLED := $(VENV)/.installed
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: run test test-slurm lint setup

run: $(INSTALLED)
	$(VENV)/bin/snakemake --cores all --rerun-incomplete

test: $(INSTALLED)
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 8 --dist loadfile -m "not slurm"

test-slurm: $(INSTALLED)
	$(VENV)/bin/pytest -m slurm

lint: $(INSTALLED)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/snakefmt --check Snakefile workflow
	$(VENV)/bin/snakemake --lint

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "henad needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --requirement envs/requirements.txt
	$(VENV)/bin/python -m pip install --quiet --no-deps --editable .
	$(VENV)/bin/python -m compileall -q henad
	touch $@
