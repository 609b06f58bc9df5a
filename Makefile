PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
INSTALLED := .venv/installed-$(PYTHON_VERSION)
# Only the command line and the local runtime import these.
NOT_IN_IMAGE := click py-rattler rich

.PHONY: bench bench-action bench-causes bench-page demo test test-quick test-container test-engines test-model lint lock system-packages

demo: $(INSTALLED)
	$(BIN)/rankgate demo

test: $(INSTALLED)
	$(BIN)/pytest --ignore=tests/container --ignore=tests/contract --numprocesses=2 --dist=loadfile

test-quick: $(INSTALLED)
	$(BIN)/pytest --ignore=tests/container --ignore=tests/contract -m "not slow" --numprocesses=2

# Downloads Elasticsearch and OpenSearch's plugins, with Maven.
test-engines: $(INSTALLED)
	$(BIN)/pytest tests/contract

test-container: $(INSTALLED)
	$(BIN)/pytest tests/container

# Downloads llama.cpp and a model of 720 MB.
test-model: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[model-test]'
	$(BIN)/pytest --capture=no tests/cli/judge/on_llama_cpp.py

# Needs ../shared for the baseline script, and an otherwise idle machine. CASES picks some.
bench: $(INSTALLED)
	$(BIN)/python -m compileall -q gate  # as an install does
	$(BIN)/python -m benchmarks.speed $(CASES)

# Needs Docker too. pytest lends it the container tests' fixtures.
bench-action: $(INSTALLED)
	$(BIN)/python -m pytest -q -s -p tests.container.conftest benchmarks/action.py

# Needs ../shared for the collections. OPTIONS takes --seed, --count and --only.
bench-causes: $(INSTALLED)
	$(BIN)/python -m benchmarks.causes $(OPTIONS)

# Needs Chromium.
bench-page: $(INSTALLED)
	$(BIN)/python -m benchmarks.page

# Chromium, debootstrap, Maven and Docker, where they are missing. Needs root or sudo.
system-packages:
	.ci/install_system_packages

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The image's dependencies, at their newest versions, for the Dockerfile's Python.
lock: $(INSTALLED)
	$(BIN)/python -m pip install --quiet uv
	printf '%s\n' $(NOT_IN_IMAGE) | $(BIN)/uv pip compile pyproject.toml --extra aws --excludes - --upgrade --quiet \
		--python-version $(PYTHON_VERSION) --python-platform linux --generate-hashes \
		--custom-compile-command 'make lock' --output-file requirements.lock

# venv keeps an existing interpreter, so an environment of another Python version is recreated.
$(INSTALLED): pyproject.toml .python-version
	$(PYTHON) --version
	test "$$($(BIN)/python --version 2>&1)" = "$$($(PYTHON) --version)" || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
