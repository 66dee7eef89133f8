PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: test lint format demo refresh corpus e2e conformance bench

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses auto --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet .
	$(BIN)/mypy --strict generator
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix --quiet --exit-zero .
	$(BIN)/black --quiet .

demo: $(READY)
	$(BIN)/xmcpgen generate examples/rentals/config.json --out build/rentals-mcp
	$(BIN)/python examples/rentals/demo.py build/rentals-mcp
