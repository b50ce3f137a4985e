PYTHON ?= python3
BIN := .venv/bin
IRIS = $$($(BIN)/python -c "from onnxruntime.datasets import get_example; print(get_example('logreg_iris.onnx'))")

export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test test-slow lint bench zoo

demo: .venv/test.installed
	$(BIN)/qavren-jvm parity "$(IRIS)"

test: .venv/test.installed
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not slow"

test-slow: .venv/dev.installed
	$(BIN)/python -m pip install --quiet --no-deps --requirement tests/binding/clients.txt
	$(BIN)/pytest -q -n 2 -m slow

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/bench.installed
	$(BIN)/python -m pip install --quiet --no-deps silero-vad  # only its model, without PyTorch
	$(BIN)/python -m compileall -q qavren_jvm  # as an installed wheel has it
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(SUITES)

# Installs afresh each time, as a user would: the newest wheels, and no pins.
zoo: .zoo/exporter/installed
	.zoo/exporter/bin/python -m zoo.build $(MODELS)
	$(PYTHON) -m venv --clear .zoo/default
	.zoo/default/bin/python -m pip install --quiet .
	.zoo/default/bin/python -m zoo $(MODELS)

.zoo/exporter/installed: zoo/requirements.txt
	test -x .zoo/exporter/bin/python || $(PYTHON) -m venv .zoo/exporter
	.zoo/exporter/bin/python -m pip install --quiet --requirement $<
	touch $@

# The stem is the extra to install.
.venv/%.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
