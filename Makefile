PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmark

demo: .venv/installed
	$(BIN)/sarship demo demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

benchmark: .venv/installed .venv-peer/installed
	$(BIN)/python benchmarks/speed.py --peer .venv-peer/bin/python

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -e '.[dev]'
	touch $@

# Apart, since Ultralytics is AGPL. Its OpenCV needs a display's libraries, so the headless one takes its place.
.venv-peer/installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet ultralytics sahi openvino
	.venv-peer/bin/pip uninstall --quiet --yes opencv-python
	.venv-peer/bin/pip install --quiet --force-reinstall --no-deps opencv-python-headless
	touch $@
