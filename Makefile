# Each target installs what it needs. The README describes them.
PYTHON ?= python3
BIN := .venv/bin
JOURNEYS ?= e2e
SEED ?= 1
LAUNCHER := $(BIN)/python -m e2e.launcher

.PHONY: install demo demo-llm lint test generate fixtures cluster demo-cluster e2e-setup e2e-alone e2e chaos cluster-down
.PHONY: bench bench-verdicts bench-fewshot bench-speed bench-observe bench-limits bench-cluster
# Benchmarks would disturb each other.
.NOTPARALLEL:

install: .venv/installed

# The example is part of the package, for `hone init` and `hone demo`.
.venv/installed: pyproject.toml $(wildcard examples/router/*.*) examples/router/Dockerfile
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check $(PIP_FLAGS) --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/hone demo

demo-llm: install
	$(BIN)/python -m examples.llm.demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses auto

generate: install
	$(BIN)/python -m hone.api.crds crds charts/hone/files/crds
	$(BIN)/python docs/fields.py

fixtures: install
	$(BIN)/python -m tests.fixtures.release

bench: bench-verdicts bench-fewshot bench-speed bench-observe bench-limits bench-cluster

bench-verdicts: install
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.real_verdicts

bench-fewshot bench-observe bench-limits: bench-%: install
	$(BIN)/python -m benchmarks.$*

bench-speed: install
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.http_agent --rounds 3
	$(BIN)/python -m benchmarks.command_agent --rounds 3
	$(BIN)/python -m benchmarks.scale

bench-cluster: export HONE_CLUSTER = bare
bench-cluster: cluster
	$(LAUNCHER) exec bash e2e/install.sh
	$(LAUNCHER) exec $(BIN)/python -m benchmarks.cluster_demo
	$(LAUNCHER) exec $(BIN)/python -m benchmarks.cluster_parallelism
	$(LAUNCHER) exec $(BIN)/python -m benchmarks.cluster_crowd

cluster: install
	$(LAUNCHER) up
	$(LAUNCHER) image localhost/hone:dev .
	$(LAUNCHER) image localhost/hone-router:dev examples/router

demo-cluster: cluster
	$(LAUNCHER) exec bash e2e/demo.sh

# The model and the browser are fetched first, because the cluster's network reaches nothing outside.
e2e-setup: cluster
	$(LAUNCHER) image localhost/hone-llm:dev examples/llm
	$(BIN)/python -c 'from examples.llm import install; install.llama_server(); install.weights()'
	$(BIN)/python -c 'from e2e.launcher import install; install.browser()'

# pytest ends with 5 if the journeys have no test of that sort.
e2e-alone: e2e-setup
	$(LAUNCHER) exec $(BIN)/pytest $(JOURNEYS) -m alone --durations 5 || test $$? = 5

e2e: e2e-alone
	$(LAUNCHER) exec $(BIN)/pytest $(JOURNEYS) -m 'not alone' --numprocesses 2 --dist loadfile \
		--no-loadscope-reorder --timeout 1500 --durations 15 || test $$? = 5

chaos: export HONE_CLUSTER = bare
chaos: cluster
	$(LAUNCHER) exec bash e2e/install.sh
	$(LAUNCHER) exec $(BIN)/python -m e2e.chaos --seed $(SEED)

cluster-down: install
	$(LAUNCHER) down
