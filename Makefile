# Each target installs what it needs. CONTRIBUTING.md describes them.
PYTHON ?= python3
BIN := .venv/bin
JOURNEYS ?= e2e
WORKERS ?= 4
SEED ?= 1
LAUNCHER := $(BIN)/python -m e2e.launcher

.PHONY: install demo demo-llm lint test compat compat-quick generate fixtures constraints
.PHONY: cluster demo-cluster e2e-setup e2e-alone e2e-together e2e chaos nightly cluster-down
.PHONY: bench bench-verdicts bench-comparisons bench-conversations bench-fewshot bench-speed bench-observe bench-limits bench-cluster
# Benchmarks would disturb each other.
.NOTPARALLEL:
# Little of what is installed is ever imported, so Python compiles that alone, at its first use, and keeps the result.
unexport PYTHONDONTWRITEBYTECODE

# The pins hold where they are tested: on Linux, with Python 3.11 or 3.12. Elsewhere a pinned version may have no wheel.
PINS = $(shell $(BIN)/python -c 'import sys; sys.platform == "linux" and sys.version_info < (3, 13) and print("constraints.txt")')
# INSTALLER=uv is several times faster. It is not the default because it ignores pip's settings, such as a mirror.
INSTALLER ?= pip
pip_install = $(BIN)/pip install --quiet --disable-pip-version-check --no-compile $(PINS:%=--constraint %)
uv_install = $(pip_install) uv && $(BIN)/uv pip install --quiet --python $(BIN)/python $(PINS:%=--constraints %) $(PINS:%=--build-constraints %)
# The example is part of the package, for `hone init` and `hone demo`.
PACKAGE := pyproject.toml constraints.txt $(wildcard examples/router/*.*) examples/router/Dockerfile

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runnable: $(PACKAGE) | $(BIN)/pip
	@echo "Installing Hone in .venv. This takes up to a minute."
	@$($(INSTALLER)_install) --editable .
	@touch $@

.venv/installed: $(PACKAGE) | $(BIN)/pip
	@echo "Installing Hone and the development tools in .venv. This takes a minute or two."
	@$($(INSTALLER)_install) --editable '.[dev]'
	@touch $@ .venv/runnable

install: .venv/installed

demo: .venv/runnable
	$(BIN)/hone demo

# The example's agent calls its model with OpenAI's client.
demo-llm: .venv/runnable
	@$($(INSTALLER)_install) openai
	$(BIN)/python -m examples.llm.demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses auto

# Other people's programs, in an environment of their own. CASES=compat/test_frameworks.py runs some of the cases.
CASES ?= compat
COMPAT_INSTALL = $(if $(filter uv,$(INSTALLER)),$(pip_install) uv && $(BIN)/uv pip install,$(BIN)/pip --python compat/.venv install --no-compile) --quiet

compat/node_modules/installed: compat/package.json compat/package-lock.json
	cd compat && npm ci --no-audit --no-fund --loglevel error
	@touch $@

compat/.venv/pyvenv.cfg:
	$(PYTHON) -m venv --without-pip compat/.venv

compat/.venv/%: export VIRTUAL_ENV = $(CURDIR)/compat/.venv
compat/.venv/installed: compat/requirements.txt | compat/.venv/pyvenv.cfg $(BIN)/pip
	$(COMPAT_INSTALL) --requirement $<
	@touch $@ compat/.venv/quick

compat/.venv/quick: compat/requirements.txt | compat/.venv/pyvenv.cfg $(BIN)/pip
	$(COMPAT_INSTALL) --constraint $< openai-agents
	@touch $@

compat: install compat/node_modules/installed compat/.venv/installed
	compat/offline $(BIN)/pytest $(CASES)

compat-quick: install compat/node_modules/installed compat/.venv/quick
	compat/offline $(BIN)/pytest compat --numprocesses 2 -k 'test_comparison or openai_agents or (unchanged and claude-workspace)'

generate: install
	$(BIN)/python -m hone.api.crds crds charts/hone/files/crds
	$(BIN)/python docs/fields.py

fixtures: install
	$(BIN)/python -m tests.fixtures.release

# Moves every pin to its latest version. `make constraints UPGRADE=` changes only what pyproject.toml requires.
UPGRADE ?= --upgrade
RESOLVE := $(BIN)/uv pip compile --quiet --no-header --no-annotate --no-python-downloads --python-platform linux
constraints: | $(BIN)/pip
	$(pip_install) uv
	printf '%s\n' editables uv | $(RESOLVE) pyproject.toml - --extra dev --python-version 3.11 $(UPGRADE) -o constraints.txt
	echo openai | $(RESOLVE) - --python-version 3.11 --constraints constraints.txt -o examples/llm/constraints.txt
	$(RESOLVE) compat/requirements.in --python-version 3.11 $(UPGRADE) -o compat/requirements.txt
	printf '%s\n' openai-agents starlette uvicorn | $(RESOLVE) - --python-version 3.11 --constraints compat/requirements.txt -o examples/support/requirements.txt
	$(RESOLVE) constraints.txt --python-version 3.12 --only-binary :all: | diff constraints.txt -

bench: bench-verdicts bench-comparisons bench-conversations bench-fewshot bench-speed bench-observe bench-limits bench-cluster

bench-verdicts: install
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.real_verdicts
	$(BIN)/python -m benchmarks.criteria

bench-conversations: install
	$(BIN)/python -m benchmarks.taubench

bench-comparisons bench-fewshot bench-observe bench-limits: bench-%: install
	$(BIN)/python -m benchmarks.$*

bench-speed: install
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.http_agent --rounds 3 --peers
	$(BIN)/python -m benchmarks.command_agent --rounds 3
	$(BIN)/python -m benchmarks.scale tasks
	$(BIN)/python -m benchmarks.scale bytes
	$(BIN)/python -m benchmarks.first_token

bench-cluster: export HONE_CLUSTER = bare
bench-cluster: install cluster
	$(LAUNCHER) exec bash e2e/install.sh
	$(LAUNCHER) exec $(BIN)/python -m benchmarks.cluster_demo
	$(LAUNCHER) exec $(BIN)/python -m benchmarks.cluster_parallelism
	$(LAUNCHER) exec $(BIN)/python -m benchmarks.cluster_crowd
	$(LAUNCHER) exec $(BIN)/python -m benchmarks.cluster_replicas

# An image keeps its tag when it is rebuilt, so an operator that already runs is replaced.
cluster: | $(BIN)/pip
	@$(LAUNCHER) up
	@$(LAUNCHER) image localhost/hone:dev .
	@$(LAUNCHER) image localhost/hone-router:dev examples/router
	@$(LAUNCHER) exec kubectl --namespace hone-system delete pods --all >/dev/null

demo-cluster: .venv/runnable cluster
	@$(LAUNCHER) exec bash e2e/demo.sh

# The model, the browser, the proxy and the S3 server are fetched first, because the cluster's network reaches nothing outside.
e2e-setup: install cluster
	@$(LAUNCHER) image localhost/hone-llm:dev examples/llm
	@$(LAUNCHER) image localhost/hone-support:dev examples/support
	$(if $(HONE_LONG_JOURNEYS),$(BIN)/python -m e2e.released)
	$(BIN)/python -c 'from examples.llm import install; install.llama_server(); install.weights()'
	$(BIN)/python -c 'from e2e.launcher import install; install.browser(); install.proxy(); install.seaweedfs()'

# pytest ends with 5 if the journeys have no test of that sort.
e2e-alone: e2e-setup
	$(LAUNCHER) exec $(BIN)/pytest $(JOURNEYS) -m alone --durations 10 || test $$? = 5

e2e-together: e2e-setup
	$(LAUNCHER) exec $(BIN)/pytest $(JOURNEYS) -m 'not alone' --numprocesses $(WORKERS) --dist loadfile \
		--no-loadscope-reorder --timeout 1500 --durations 15 || test $$? = 5

e2e: e2e-alone e2e-together

chaos nightly: export HONE_CLUSTER = bare
chaos: install cluster
	$(LAUNCHER) exec bash e2e/install.sh
	$(LAUNCHER) exec $(BIN)/python -m e2e.chaos --seed $(SEED)

# The long forms keep both cores busy, so fewer of them run at once.
nightly: export HONE_LONG_JOURNEYS = 1
nightly: WORKERS = 2
nightly: e2e chaos

cluster-down: | $(BIN)/pip
	@$(LAUNCHER) down
