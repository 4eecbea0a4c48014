PYTHON ?= python3
BIN := .venv/bin
WORKERS ?= --numprocesses auto --maxprocesses 4 --dist loadfile
READY := .venv/.ready

.PHONY: setup demo test test-large test-lowest lint wheel-check

setup: $(READY)

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements-dev.txt -e .
	touch $@

demo: $(READY)
	$(BIN)/rgl demo --out demo

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(WORKERS)

# The tests of real models of more than 1 GB, which `make test` leaves out.
test-large: $(READY)
	$(BIN)/python -m pytest -m large

# The tests, with each dependency at the lowest version that pyproject.toml allows and that fits the others.
test-lowest: $(READY)
	$(BIN)/uv venv --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --python .venv-lowest --resolution lowest-direct -e . \
		$$(grep -E '^(pytest|pytest-xdist|hypothesis)==' requirements-dev.txt)
	OMP_NUM_THREADS=1 .venv-lowest/bin/python -m pytest $(WORKERS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(READY)
	$(BIN)/python .ci/check_wheel.py
