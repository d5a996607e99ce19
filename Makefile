PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: train test test-slow test-integrations soak lint bench

train: $(VENV)/.installed
	$(BIN)/python train.py configs/quick.toml

test: lint
	$(BIN)/pytest --numprocesses 2 -m "not slow"

test-slow: $(VENV)/.installed-dev
	NUMBA_BOUNDSCHECK=0 $(BIN)/pytest -m slow

test-integrations: $(VENV)-libraries/.installed $(VENV)-rllib/.installed
	$(VENV)-libraries/bin/python -m pytest tests/integrations --ignore tests/integrations/test_rllib.py
	tests/integrations/loopback_only.sh $(VENV)-rllib/bin/python -m pytest -rs \
		tests/integrations/test_rllib.py tests/integrations/test_processes.py

soak: $(VENV)/.installed-dev
	SOAK_STEPS=100000000 $(BIN)/pytest -s tests/env/test_soak.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/start_up.py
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

# RLlib pins an older gymnasium, so it has an environment to itself. Both borrow torch and the rest from $(VENV).
NEEDS_libraries = build --editable ".[openspiel,tianshou,torchrl]"
NEEDS_rllib = --editable ".[rllib]"
PACKAGES = -c "import sysconfig; print(sysconfig.get_path('purelib'))"

$(VENV)-%/.installed: $(VENV)/.installed-dev
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(BIN)/python $(PACKAGES) > "$$($(@D)/bin/python $(PACKAGES))/base.pth"
	$(@D)/bin/python -m pip install --quiet --no-compile --constraint constraints.txt $(NEEDS_$*)
	touch $@
