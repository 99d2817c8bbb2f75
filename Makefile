PYTHON ?= python3
VENV ?= .venv
# What to pin beyond pyproject.toml: conf/spark4.txt, conf/spark35.txt, or your cluster's version.
PINS ?= conf/spark4.txt
BIN := $(VENV)/bin

.PHONY: install demo test lint test-cluster dist bench docs

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml $(PINS)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint $(PINS) --editable '.[dev]'
	$(BIN)/python -m compileall -q cfrec_spark
	touch $@

demo: install
	@$(BIN)/cfrec demo

test: install
	$(BIN)/pytest $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-cluster: dist
	$(BIN)/pip install --quiet --constraint $(PINS) 'moto[server,s3]' 'pyspark[connect]'
	$(BIN)/pytest -m cluster $(TESTS)

# The wheel, and what executors import. They get pyspark from Spark, and need no driver library.
dist: install
	rm -rf dist build/env
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	$(PYTHON) -m venv --without-pip build/env
	$(BIN)/pip --python build/env/bin/python install --quiet --no-deps dist/*.whl \
		$$($(BIN)/pip freeze | grep -iE '^(numba|llvmlite|numpy|pyarrow|pandas|python-dateutil|pytz|tzdata|six)==')
	tar -C build/env -czf dist/cfrec-env.tar.gz .

bench: install
	$(BIN)/python benchmarks/run.py $(BENCH)

docs: install
	$(BIN)/python docs/make_configuration.py > docs/configuration.md
