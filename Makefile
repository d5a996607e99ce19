PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: train test test-slow lint bench

train: $(VENV)/.installed
	$(BIN)/python train.py configs/quick.toml

test: lint
	$(BIN)/pytest --numprocesses 2 -m "not slow"

test-slow: $(VENV)/.installed-dev
	NUMBA_BOUNDSCHECK=0 $(BIN)/pytest -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/arena_speed.py
	$(BIN)/python benchmarks/play_speed.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[dev,dask]"
	touch $@

$(VENV)/.installed-bench: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[bench]"
	touch $@
