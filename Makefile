PYTHON ?= python3
CORES ?= all
CONDA ?= conda
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin

.PHONY: setup demo quick docs figures public-agents benchmark-methods test test-examples test-papers test-workflow test-libraries test-install test-slurm test-conda lint format benchmarks

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[arm,minatar,slurm,hub,onnx,dev]"
	touch $@ .venv/for-demo

.venv/for-demo: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable .
	touch $@

demo: .venv/for-demo
	$(BIN)/hprofile run --cores $(CORES)
	@echo; cat results/demo/summary.txt; echo; echo "Open results/demo/index.html"

quick: setup
	$(BIN)/hprofile run --cores $(CORES) --configfile configs/quick.yaml
	@echo "Open results/quick/index.html"

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-examples: setup
	$(BIN)/pytest --numprocesses 2 tests/examples

test-papers: setup
	$(BIN)/pytest --numprocesses 2 tests/replication

test-workflow: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/workflow

# Tianshou asks for an older pandas, which its networks do not use.
test-libraries: setup
	$(BIN)/python -m pip install --constraint constraints.txt envpool flax deepdiff numba overrides pettingzoo sensai-utils
	$(BIN)/python -m pip install --no-deps tianshou==2.1.0
	$(BIN)/pytest tests/libraries

test-install: setup
	$(BIN)/pytest tests/systems/test_install.py

test-slurm: setup
	tests/systems/one_node_slurm.sh $(BIN)/pytest tests/systems/test_slurm.py

# The quick config with nothing installed but Snakemake and conda. CONDA can be mamba or micromamba too.
test-conda: build/bare/bin/snakemake
	PATH="$(CURDIR)/build/bare/bin:/usr/bin:/bin" snakemake --cores $(CORES) --sdm conda \
		--conda-prefix build/conda --configfile configs/quick.yaml --config name=quick_conda

build/bare/bin/snakemake: envs/snakemake.yaml
	rm -rf build/bare
	$(CONDA) env create --yes --prefix "$(CURDIR)/build/bare" --file $<

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules scripts/library.smk
	$(BIN)/snakemake --lint

docs: setup
	$(BIN)/python tools/reference.py
	$(BIN)/mkdocs build --strict

figures: .venv/for-demo
	$(BIN)/python tools/figures.py

public-agents: .venv/for-demo
	$(BIN)/python -m pip install --constraint constraints.txt h5py
	$(BIN)/python examples/public_agents/fetch.py data
	$(BIN)/hprofile run --cores $(CORES) --configfile configs/public_agents.yaml

benchmark-methods: .venv/for-demo
	$(BIN)/hprofile benchmark

format: setup
	$(BIN)/ruff check --fix --select I .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile rules scripts/library.smk

benchmarks: setup
	set -e; for name in lrp methods scaling rollout policy training precision arm_memory ablate diagnose command live paper_scale atari report; do $(BIN)/python benchmarks/$$name.py; done
