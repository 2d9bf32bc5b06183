PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install
INSTALLED := .venv/.installed
READY := .venv/.ready

# The tests start many processes, each of which would otherwise compile everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint format screenshots benchmarks

demo: $(INSTALLED)
	$(BIN)/tierscope demo

test: $(READY)
	$(BIN)/pytest -q -n logical

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

screenshots: $(READY)
	$(BIN)/python screenshots/make.py

benchmarks: $(READY)
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --quiet -c constraints.txt -e .
	touch $@

$(READY): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --quiet -c constraints.txt -e '.[dev,dynamodb,graphiti,postgres]'
	touch $@ $(INSTALLED)
