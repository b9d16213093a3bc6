# These targets install the dependencies into .deps and run CMake. To use other libraries, run cmake directly.
IN_DEPS := . scripts/env.sh &&

.PHONY: programs configure demo test check docs bench bench-scaling clean

programs: configure
	@$(IN_DEPS) cmake --build build --target programs

configure:
	@scripts/create-env.sh environment.yml .deps
	@$(IN_DEPS) test -f build/build.ninja || cmake -S . -B build -G Ninja $(CMAKE_FLAGS)

demo: configure
	@$(IN_DEPS) cmake --build build --target commands && python scripts/demo.py

# The Python tests often wait for timeouts and for processes to start, so they use more workers than there are cores.
# NumPy's threads would spin on those cores.
test: configure
	@$(IN_DEPS) cmake --build build --target tested
	@$(IN_DEPS) ctest --test-dir build --parallel $$(nproc) --output-on-failure
	@$(IN_DEPS) OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 pytest -n 4 --dist worksteal -ra -m "not slurm and not packaging"

# make check UNIT=driver builds and runs only tests/unit/driver. UNIT=simulation selects the scheduler's simulation.
UNITS := $(notdir $(wildcard tests/unit/*)) simulation
check: configure
	$(if $(filter $(UNIT),$(UNITS)),,$(error UNIT is '$(UNIT)', expected one of: $(UNITS)))
	@$(IN_DEPS) cmake --build build --target $(if $(filter simulation,$(UNIT)),test,unit)-$(UNIT)
	@$(IN_DEPS) ctest --test-dir build --tests-regex '^(unit-)?$(UNIT)(-|$$)' --no-tests=error --output-on-failure

docs:
	@scripts/create-env.sh .ci/lint.yml .lint
	@rm -rf build/docs && mkdir -p build/docs
	@.lint/bin/doxygen docs/Doxyfile
	@echo "The API reference is in build/docs/index.html"

BENCH_ENV ?= build/bench-env
bench: programs
	@scripts/create-env.sh bench/environment.yml $(BENCH_ENV)
	@$(IN_DEPS) $(BENCH_ENV)/bin/python bench/compare.py $(BENCH_FLAGS)

bench-scaling: configure
	@$(IN_DEPS) cmake --build build --target scaling-benchmarks && python bench/scaling.py $(BENCH_FLAGS)

clean:
	rm -rf build
