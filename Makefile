PYTHON ?= python3
DATA ?= ../shared
VENV := .venv
BIN := $(VENV)/bin
SERVERS := .servers
export PATH := $(PATH):$(CURDIR)/$(SERVERS)/bin
# Many container images set this, and each command that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo run test lint docs bench servers pin

demo: $(VENV)/.product
	$(BIN)/tokentrail demo

run: $(VENV)/.product
	$(BIN)/tokentrail run

test: $(VENV)/.dev servers
	$(BIN)/python -m pytest -n auto --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes docs/reference from the descriptions in the code.
docs: $(VENV)/.product
	$(BIN)/python -m scripts.reference

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.pages $(DATA)/data/second-sample/pages $(DATA)/tools/score_pages.py
	$(BIN)/python -m benchmarks.sites $(DATA)/data/scripted-sites $(DATA)/data/second-sample/token-sites
	$(BIN)/python -m benchmarks.crawl $(DATA)/data/pages

# Tests start their own servers from these programs, and skip with a reason where one is missing.
# MongoDB is the version that compose.yaml runs. conda-forge's 8.x are debug builds, several times slower.
servers:
	@if command -v mongod >/dev/null && command -v redis-server >/dev/null && command -v rabbitmq-server >/dev/null; then :; \
	elif command -v micromamba >/dev/null; then \
		micromamba create -y -q -p "$(CURDIR)/$(SERVERS)" -c conda-forge 'mongodb=7.0' 'redis-server>=7' 'rabbitmq-server>=4' \
		|| echo "The servers could not be installed: the tests that need them will skip."; \
	else echo "No micromamba: the tests that need MongoDB, Redis or RabbitMQ will skip."; fi

# Pins every version that is installed.
pin: $(VENV)/.dev $(VENV)/.bench
	$(BIN)/python -m pip list --format=freeze --exclude tokentrail --exclude pip --exclude setuptools > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tokentrail needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[$*]'
	@touch $@
