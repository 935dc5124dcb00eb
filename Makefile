# The same rules serve a handout.
include grader/authoring/templates/environment.mk grader/authoring/templates/student.mk

.PHONY: setup test test-all lint demo bench

setup: .venv/ready-to-test

# The tests run on pinned versions. A student gets the newest that suit their Python.
.venv/ready-to-test: pyproject.toml constraints.txt
	PIP_CONSTRAINT=constraints.txt $(PYTHON) run.py setup
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[dask,test]"
	@echo > $@

test: setup
	$(BIN)/pytest -q -n auto --dist worksteal

test-all: setup
	$(BIN)/pytest -q -n auto --dist worksteal -m ""
	$(BIN)/pytest -q -m "" tests/installed
	$(BIN)/grader verify

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --exclude assignments .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

demo: $(READY)
	@$(BIN)/python -m demo

bench: setup
	env -u PYTHONDONTWRITEBYTECODE $(BIN)/python benchmarks/grading_speed.py
