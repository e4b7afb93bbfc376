PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: book test notebooks derived faults

book: .venv/installed
	$(BIN)/rgd-repro run --profile quick
	$(BIN)/rgd-repro book

# Two processes share the cores, so idle threads must sleep. A notebook's cells stay in one process.
test: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -n 2 --dist loadfile --nbval-lax tests notebooks

# Refresh the outputs that nbval compares, after a change that is meant to move them.
notebooks: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" RGD_REPRO_RUNS="$(CURDIR)/_build/refreshed" \
	  jupyter execute --inplace notebooks/*.ipynb

derived: .venv/installed
	$(BIN)/python -m rgd_repro.runner.refresh

# Plant faults in a scratch copy, and see that the checks fail.
faults: .venv/installed
	$(BIN)/python tests/faults.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --editable '.[dask,test,umap]'
	touch $@
