PYTHON ?= python3
VENV ?= .venv
# Clean environments, in which the packages are tried as users install them.
INSTALLS ?= .venv-installs
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/uv pip install --quiet --python $(VENV) --compile-bytecode --constraints constraints.txt
# By pip and apart from the constraints: its builds differ by machine, and each brings other packages.
TORCH ?= torch==2.13.0
PYTEST := OPENFARM_TEST_INSTALLS="$(abspath $(INSTALLS))" $(BIN)/pytest
IN_PARALLEL := -n auto --maxprocesses 4 --dist worksteal
ENCODER_TESTS := tests/evals/models/test_encoders.py
QUICK_TESTS := $(addprefix tests/data_contracts/,media support test_tables.py) tests/pipelines/intake \
	$(addprefix tests/evals/scores/,test_metrics.py test_auc.py) tests/evals/validation/test_permutation.py
install_clean = $(BIN)/uv venv --quiet --clear --python $(VENV) "$(INSTALLS)/$(1)" && \
	$(BIN)/uv pip install --quiet --python "$(INSTALLS)/$(1)" $(2)
install_encoders = $(BIN)/uv venv --quiet --clear --python $(VENV) "$(INSTALLS)/$(1)-encoders" && \
	$(BIN)/python -m pip --python "$(INSTALLS)/$(1)-encoders" install --quiet --no-compile $(TORCH) && \
	$(BIN)/uv pip install --quiet --python "$(INSTALLS)/$(1)-encoders" $(2)

.PHONY: run install check test test-slow test-encoders lint whisper-tiny test-installs test-live bench results docs constraints wheel eval-wheel

run: $(VENV)/.installed
	$(BIN)/python scripts/first_run.py

install: $(VENV)/.installed

check: lint
	$(PYTEST) $(IN_PARALLEL) -q $(QUICK_TESTS) -m 'not slow and not live'

test: lint wheel
	$(call install_clean,wheel,--constraints constraints.txt dist/openfarm_bench-*.whl)
	$(PYTEST) $(IN_PARALLEL) --ignore $(ENCODER_TESTS) -m 'not slow and not live and not installs'

test-slow: $(VENV)/.installed-dev
	$(PYTEST) $(IN_PARALLEL) -m slow

test-encoders: $(VENV)/.installed-encoders whisper-tiny
	$(PYTEST) $(IN_PARALLEL) $(ENCODER_TESTS)

whisper-tiny: $(VENV)/.installed-dev
	$(BIN)/hf download openai/whisper-tiny config.json preprocessor_config.json model.safetensors --quiet \
		--local-dir "$(INSTALLS)/whisper-tiny" || echo "The tests of a real encoder will be skipped."

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The wheel, the last commit from a git URL and the thin wheel, each also with `encoders`.
# Then the thin wheel beside prime 0.7, and beside verifiers 0.4. Then prime 0.18, which pushes packaged environments.
test-installs: wheel eval-wheel whisper-tiny
	$(call install_clean,wheel,dist/openfarm_bench-*.whl)
	$(call install_clean,git,"openfarm-bench @ git+file://$(CURDIR)")
	$(call install_clean,thin,dist/openfarm_evals-*.whl)
	$(call install_encoders,wheel,"$$(ls dist/openfarm_bench-*.whl)[encoders]")
	$(call install_encoders,git,"openfarm-bench[encoders] @ git+file://$(CURDIR)")
	$(call install_encoders,thin,"$$(ls dist/openfarm_evals-*.whl)[encoders]")
	$(call install_clean,prime,dist/openfarm_evals-*.whl prime==0.7.7)
	$(call install_clean,verifiers-0.4,dist/openfarm_evals-*.whl verifiers==0.4.0)
	$(call install_clean,prime-0.18,prime==0.18.0)
	$(PYTEST) -m installs

# Checks every pin against the real Zenodo and Mendeley Data listings.
test-live: $(VENV)/.installed-dev
	$(BIN)/pytest -m live

bench: $(VENV)/.installed-encoders
	$(BIN)/python -m benchmarks.probes
	$(BIN)/python -m benchmarks.build
	$(BIN)/python -m benchmarks.runner

results: $(VENV)/.installed-encoders
	$(BIN)/python -m benchmarks.results

docs: $(VENV)/.installed
	$(BIN)/python scripts/reference_tables.py

constraints: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dev --extra verifiers --extra dask --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

wheel: | $(BIN)/uv
	rm -f dist/openfarm_bench-*.whl
	$(BIN)/uv build --quiet --wheel --out-dir dist .

eval-wheel: | $(BIN)/uv
	rm -f dist/openfarm_evals-*.whl
	$(BIN)/uv build --quiet --wheel --out-dir dist eval-wheel
	@ls dist/openfarm_evals-*.whl

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev,verifiers,dask]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-encoders: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile $(TORCH)
	@touch $@
