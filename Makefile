PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/plain
	$(BIN)/facepin find examples/photos --draw out --overwrite
	@echo "The pictures with their faces drawn are in $(CURDIR)/out"

# PyTorch's threads would only wait for the cores that the other test processes hold.
test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/python docs/tools/reference.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable '.[all]'
	touch $@
