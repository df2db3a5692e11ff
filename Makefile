PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/core-installed
	$(BIN)/bagwise evaluate digits --model bag-misvm --model instance-misvm

test: .venv/all-installed
	$(BIN)/pytest

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/all-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[all]"
	touch $@ .venv/core-installed
