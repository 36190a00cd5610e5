PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
# Checks import the settings, which would otherwise create the real data folder.
SCRATCH := SLUICE_HOME=.scratch DATABASE_URL=
# As pip does when it installs. Where PYTHONDONTWRITEBYTECODE is set, every command would otherwise compile the source.
COMPILE := $(BIN)/python -m compileall -q sluice claims dedupe enrichment intake revenue engine formats
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest --numprocesses=logical

.PHONY: help demo test test-postgres lint bench drill pin

help:  ## List these tasks
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 15

demo: $(READY)  ## Load sample files and serve the admin (PORT=8000)
	@$(SCRATCH) exec $(BIN)/sluice demo --port $(or $(PORT),8000)

test: $(READY)  ## Run the tests on SQLite
	$(PYTEST) $(ARGS)

test-postgres: $(READY)  ## Run the tests that touch a database on a throw-away PostgreSQL server
	$(BIN)/python -m benchmarks.postgres $(PYTEST) -m database $(ARGS)

lint: $(READY)  ## Check style, types, imports and migrations
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH) $(BIN)/sluice makemigrations --check --dry-run

bench: $(READY)  ## Measure speed and memory against their targets (ONLY=intake)
	@$(COMPILE)
	@missed=0; for name in $(or $(ONLY),intake census claims dedupe one_payment adjudication remitting enrichment revenue service_points tampering admin nodes everyday small_files); do $(BIN)/python -m benchmarks.$$name $(ARGS) || missed=1; done; exit $$missed

drill: $(READY)  ## Kill and freeze three nodes at work on PostgreSQL, and compare their data (ARGS="--faults 100")
	@$(COMPILE)
	$(BIN)/python -m benchmarks.drill $(ARGS)

pin:  ## Pin the newest dependencies that pyproject.toml allows
	rm -rf .scratch/pin && $(PYTHON) -m venv .scratch/pin && .scratch/pin/bin/pip install --quiet '.[dev]'
	.scratch/pin/bin/pip freeze --exclude sluice >requirements.txt

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sluice needs Python 3.11 or newer. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	@touch $@
