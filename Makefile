PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS ?= $(filter-out __init__,$(basename $(notdir $(shell grep -l '^if __name__' benchmarks/*.py))))

# Tests start hundreds of processes, which would each compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-live soak lint bench migration constraints

demo: .venv/core
	$(BIN)/prax run praxist_pipeline/examples/digits

test: .venv/dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test-live: .venv/dev
	$(BIN)/pytest -m live -s --timeout 3600

soak: .venv/dev
	$(BIN)/pytest -m soak --timeout 7200

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/pip install --quiet --constraint constraints.txt optuna
	set -e; for name in $(BENCHMARKS); do echo "## $$name"; $(BIN)/python -m benchmarks.$$name; done

migration: .venv/dev
	$(BIN)/python -m praxist_pipeline.store.migrations.initial

constraints: .venv/dev
	$(BIN)/pip freeze --exclude-editable --exclude uv > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/core
