.PHONY: eval-wheel test-installs

eval-wheel: | $(BIN)/uv
	rm -f dist/openfarm_evals-*.whl
	$(BIN)/uv build --quiet --wheel --out-dir dist eval-wheel
	@ls dist/openfarm_evals-*.whl

# Installs that wheel alone, beside prime and beside verifiers 0.4, each in a clean environment, and runs them.
INSTALLS ?= .venv-installs
test-installs: eval-wheel $(VENV)/.installed-dev
	$(call install_wheel,thin,)
	$(call install_wheel,prime,prime==0.7.7)
	$(call install_wheel,verifiers-0.4,verifiers==0.4.0)
	OPENFARM_TEST_INSTALLS=$(abspath $(INSTALLS)) $(BIN)/pytest tests/evals/test_installs.py

install_wheel = $(BIN)/uv venv --quiet --clear --python $(VENV) $(INSTALLS)/$(1) && \
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(INSTALLS)/$(1) dist/openfarm_evals-*.whl $(2)
