PYTHON ?= python3
BIN = .venv/bin
INSTALL = -m pip install --quiet --no-compile --constraint constraints.txt --editable

# Modules are compiled when first imported, not when installed: most are never used. The tests
# start hundreds of processes, and each would compile them anew if the result were not kept.
unexport PYTHONDONTWRITEBYTECODE

# The workers fill the cores, so a pool of threads in each would only spin while it waits.
# tests/selection.py groups and orders the tests.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest \
	--numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

.PHONY: docs demo check test lint openapi constraints

demo: .venv-demo/installed
	.venv-demo/bin/paritywatch demo

check: lint
	$(PYTEST) -m 'not slow'

test: lint docs .venv-model-servers/installed .venv-clients/installed tests/clients/node_modules
	$(PYTEST)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	mkdir -p .cache
	$(BIN)/typer paritywatch_cli.main utils docs --name paritywatch --output .cache/commands.md
	$(BIN)/zensical build --strict

openapi: .venv/installed
	$(BIN)/paritywatch openapi > openapi.json
	$(BIN)/python -m tests.library.write_keywords

# Pins what is installed. torch's local suffix names one build, so it is left off.
constraints:
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip \
		| sed 's/+.*//' > constraints.txt

.venv-demo/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) '.[train]'
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) '.[train,dev]'
	touch $@

# Programs that tests run against us. Their pins conflict with ours, so each has its own.
.venv-model-servers/installed: tests/outbound/models/requirements.txt
.venv-clients/installed: tests/clients/requirements.txt
.venv-model-servers/installed .venv-clients/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --requirement $^
	touch $@

# Without npm, the test of the TypeScript client is skipped.
tests/clients/node_modules: tests/clients/package-lock.json
	if command -v npm > /dev/null; then npm ci --silent --prefix $(@D); fi
