# The same rules serve a handout.
PIP_OPTIONS := --constraint constraints.txt
include grader/authoring/templates/environment.mk grader/authoring/templates/student.mk

.PHONY: setup test test-all lint demo bench

setup: .venv/ready-to-test

.venv/ready-to-test: $(READY) constraints.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_OPTIONS) --editable ".[dask,test]"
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
