PYTHON ?= python3
CORES ?= all
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin

.PHONY: setup demo quick test lint format benchmarks

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[arm,dev]"
	touch $@

demo: setup
	$(BIN)/snakemake --cores $(CORES) --rerun-incomplete
	@echo "Open results/demo/index.html"

quick: setup
	$(BIN)/snakemake --cores $(CORES) --rerun-incomplete --configfile configs/quick.yaml
	@echo "Open results/quick/index.html"

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules scripts/library.smk
	$(BIN)/snakemake --lint

format: setup
	$(BIN)/ruff check --fix --select I .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile rules scripts/library.smk

benchmarks: setup
	set -e; for name in lrp methods scaling atari training arm live command report; do $(BIN)/python benchmarks/$$name.py; done
