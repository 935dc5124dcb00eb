PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
GRADER := $(BIN)/python -P -m grader
READY := .venv/ready
.DEFAULT_GOAL := grade

$(READY): pyproject.toml
	@$(PYTHON) run.py setup
	@$(PYTHON) -c "import os; os.utime('$@')"
