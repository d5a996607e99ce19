PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
# pip is told not to byte-compile, for most of what it installs is never imported. So Python must cache what is.
unexport PYTHONDONTWRITEBYTECODE
# Tests are otherwise compiled with bounds checks, and optimised less.
AS_FOR_USERS = NUMBA_BOUNDSCHECK=0 NUMBA_OPT=3

.PHONY: train test pytest test-fast test-slow test-integrations test-libraries test-jax test-llm test-rllib test-versions \
	test-lowest test-torch3.13 test-docs docs notebook soak lint bench

train: $(VENV)/.installed
	$(BIN)/python train.py configs/quick.toml

# Side by side, since one test process waits while the other compiles the kernels.
test: $(VENV)/.installed-dev
	$(MAKE) --no-print-directory --jobs 2 --keep-going lint pytest

pytest: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" --durations 15

RULE_TESTS = $(foreach name,card_revenge classic times_table,tests/env/games/test_$(name).py) \
	tests/env/adapters/test_aec.py tests/env/test_golden.py tests/env/test_moves.py

# The rules against their plain second version, the golden files, and the layers.
test-fast: $(VENV)/.installed-dev
	$(BIN)/pytest --quiet --numprocesses 2 -m "not slow" @tests/fast.txt

test-slow: $(VENV)/.installed-dev
	$(AS_FOR_USERS) $(BIN)/pytest --numprocesses 2 --dist worksteal -m slow --durations 10
	$(AS_FOR_USERS) $(BIN)/pytest --quiet -m "not slow" tests/env/test_golden.py tests/env/games/test_reference.py \
		tests/agents/players/test_baselines.py

test-integrations: test-libraries test-jax test-llm test-rllib

test-libraries: $(VENV)-libraries/.installed
	$(VENV)-libraries/bin/python -m pytest tests/integrations $(foreach name,jax llm lowest rllib wandb,--ignore tests/integrations/test_$(name).py)
	$(VENV)-libraries/bin/python -m pytest tests/released/test_pickles.py -k librar
	tests/integrations/loopback_only.sh $(VENV)-libraries/bin/python -m pytest -rs tests/integrations/test_wandb.py

test-jax: $(VENV)-libraries/.installed
	$(VENV)-libraries/bin/python -m pytest tests/integrations/test_jax.py

test-llm: $(VENV)-llm/.installed
	$(VENV)-llm/bin/python -m pytest tests/integrations/test_llm.py

test-rllib: $(VENV)-rllib/.installed
	tests/integrations/loopback_only.sh $(VENV)-rllib/bin/python -m pytest -rs \
		tests/integrations/test_rllib.py tests/integrations/test_processes.py

test-versions: test-lowest test-python3.12 test-python3.13 test-torch3.13

# Every version of numba or Python compiles anew, so these take only the tests that a version could break.
# The borrowed packages name pytest plugins that their lowest versions lack.
test-lowest: $(VENV)-lowest/.installed
	$(VENV)-lowest/bin/python -m pytest --disable-plugin-autoload tests/integrations/test_lowest.py $(LOWEST_TESTS)

test-python%: $(VENV)-python%/.installed
	$(VENV)-python$*/bin/python -m pytest $(ENV_TESTS)

test-torch3.13: $(VENV)-torch3.13/.installed
	$(VENV)-torch3.13/bin/python -m pytest tests/integrations/whole_way.py

JIT_TESTS = tests/env/jit/test_keys.py tests/env/jit/test_vectors.py
LOWEST_TESTS = tests/integrations/whole_way.py $(JIT_TESTS) tests/env/test_golden.py tests/test_formats.py tests/env/drawing/test_drawing.py \
	tests/agents/web/test_server.py
ENV_TESTS = tests/integrations/env_alone.py $(JIT_TESTS) $(RULE_TESTS) \
	tests/env/adapters/test_parallel.py tests/env/play/test_starts.py

docs: $(VENV)-docs/.installed
	$(VENV)-docs/bin/python docs/tools/make_site.py
	@echo "Open build/site/index.html"

notebook: $(VENV)-docs/.installed
	$(VENV)-docs/bin/python docs/tools/make_notebook.py

test-docs: docs
	$(AS_FOR_USERS) $(VENV)-docs/bin/python -m pytest tests/manual

soak: $(VENV)/.installed-dev
	SOAK_STEPS=100000000 $(BIN)/pytest -s tests/env/games/test_soak.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed-bench $(VENV)/.installed-dev
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/single_games.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/training_speed.py
	$(BIN)/python benchmarks/start_up.py
	$(BIN)/python benchmarks/arena_speed.py
	$(BIN)/python benchmarks/record_speed.py
	$(BIN)/python benchmarks/play_speed.py
	$(BIN)/python benchmarks/checkpoint_speed.py
	$(BIN)/python benchmarks/jax_speed.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[dev,dask,data]"
	touch $@

$(VENV)/.installed-bench: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[bench]"
	touch $@

# RLlib pins an older gymnasium, so it has an environment to itself, as the lowest versions do.
# These, and that of the docs, borrow torch and the rest from $(VENV).
NEEDS_docs = furo ipykernel jax jupytext myst-nb nbclient sphinx sphinx-copybutton --editable .
NEEDS_libraries = build pgx supersuit wandb --editable ".[jax,minari,openspiel,optuna,tianshou,torchrl]"
NEEDS_llm = --editable ".[llm]"
NEEDS_rllib = --editable ".[rllib]"
# Where pip can find a CPU build of the lowest torch, as in the GitHub workflow, set NOT_LOWEST to nothing.
NOT_LOWEST ?= torch
NEEDS_lowest = $$($(BIN)/python .ci/lowest.py $(NOT_LOWEST)) --editable .
CONSTRAINT = --constraint constraints.txt
# The pin of numba is not its lowest version, so lowest.py hands on just the pins of NOT_LOWEST.
$(VENV)-lowest/.installed: CONSTRAINT =
export NOT_LOWEST
PACKAGES = -c "import sysconfig; print(sysconfig.get_path('purelib'))"

$(VENV)-%/.installed: $(VENV)/.installed-dev
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(BIN)/python $(PACKAGES) > "$$($(@D)/bin/python $(PACKAGES))/base.pth"
	$(@D)/bin/python -m pip install --quiet --no-compile $(CONSTRAINT) $(NEEDS_$*)
	touch $@

# The env alone, installed as docs/integrations.md says.
.PRECIOUS: $(VENV)-python%/.installed
$(VENV)-python%/.installed: pyproject.toml requirements-env.txt
	python="$$(.ci/find-python $*)" && "$$python" -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement requirements-env.txt hypothesis pytest
	$(@D)/bin/pip install --quiet --no-deps --editable .
	touch $@

# All of it on Python 3.13. As on Colab, a torch that this Python has already is kept.
$(VENV)-torch3.13/.installed: pyproject.toml
	python="$$(.ci/find-python 3.13)" && "$$python" -m venv --clear --system-site-packages $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --editable . pytest
	touch $@
