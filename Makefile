VENV := .venv
BIN := $(VENV)/bin
# TensorFlow and LiteRT have no build for Python 3.15, which python3 may be.
PYTHON ?= $(shell command -v python$(shell cat .python-version) || echo python3)

.PHONY: demo test test-bookworm lint models arm camera

demo: $(VENV)/installed
	$(BIN)/inkread demo

test: $(VENV)/installed $(VENV)/picamera2
	$(BIN)/python -m pytest -n 2

# The device tests on Raspberry Pi OS Bookworm's Python and numpy, without the train extra.
BOOKWORM_VENV := build/venv-bookworm
test-bookworm: $(BOOKWORM_VENV)/installed $(BOOKWORM_VENV)/picamera2
	$(BOOKWORM_VENV)/bin/python -m pytest -n 2 tests/device

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Rebuilds the bundled models, resumably: see docs/models.md.
models: $(VENV)/installed
	PYTHON=$(abspath $(BIN))/python train/bundled/rebuild.sh $(DATA)

# Runs the bundled models under qemu-user: see docs/raspberry-pi.md.
MNIST ?= mnist
arm: $(VENV)/installed
	PYTHON=$(abspath $(BIN))/python benchmarks/arm/run.sh $(MNIST)

# Runs watch on real picamera2 and a virtual camera: see docs/raspberry-pi.md.
camera: $(VENV)/installed
	PYTHON=$(abspath $(BIN))/python benchmarks/camera/run.sh

# Only for its signatures, and off the import path: inkread would take it for a sign of a Pi.
$(VENV)/picamera2 $(BOOKWORM_VENV)/picamera2: %/picamera2: | %/installed
	$*/bin/python -m pip install --quiet --no-deps --target $@ picamera2

$(BOOKWORM_VENV)/installed: pyproject.toml
	python3.11 -m venv $(BOOKWORM_VENV)
	$(BOOKWORM_VENV)/bin/python -m pip install --quiet --editable ".[test]" "numpy<2"
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[train,dev]"
	touch $@
