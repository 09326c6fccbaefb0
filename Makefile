# A front end to CMake. `make PRESET=sanitize test` picks another preset from CMakePresets.json.
PRESET ?= release
JOBS := $(or $(JOBS),$(shell scripts/count-jobs))
# Where ggml is installed, in place of the one that scripts/find-ggml picks; and where the program that uses it is built.
GGML ?=
GPU_BUILD ?= build-gpu
# With GPU=1, `install` and `package` take that program.
GPU ?=
GPU_TESTS ?= -Slow*
# For each of the targets in tests/fuzz; none named means all.
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?=
# The parts of `check-full`.
CHECKS ?= check-avx-vnni check-old-cpu check-slow check-slow-gpu check-asan-cpp check-asan-python check-tsan check-fuzz \
  check-arm check-package check-python check-fresh
# For tools/bench_all.py, beside MODEL.
BENCH_FLAGS ?=
PREFIX ?= /usr/local
# The interpreter that `wheel` builds for, and where the wheel goes.
PYTHON ?= python3
WHEELS ?= dist

export JOBS
# Relative paths let the builds with and without ggml share their unity objects.
export CCACHE_BASEDIR ?= $(CURDIR)

BUILD := $(if $(filter release,$(PRESET)),build,build-$(PRESET))
VENV := .venv/installed
CPP_FILES = $(shell find examples include python src tests -name '*.cpp' -o -name '*.[ch]')
WITH_GGML := -DFOVEA_GGML=ON $(if $(GGML),-Dggml_ROOT=$(abspath $(GGML)))
# CMake would keep the ggml that it found last time.
CONFIGURE_GPU = ggml=$(or $(abspath $(GGML)),$$(scripts/find-ggml)) && \
  cmake --preset $(PRESET) -B $(GPU_BUILD) -Uggml_DIR '-UGGML_*LIBRARY' -DFOVEA_GGML=ON "-Dggml_ROOT=$$ggml"
SHIPPED := $(if $(GPU),gpu,program)
SHIPPED_BUILD := $(if $(GPU),$(GPU_BUILD),$(BUILD))
PYTEST := FOVEA_PROGRAM=$(BUILD)/fovea .venv/bin/pytest
# A file's tests share its servers, so they stay on one worker.
IN_PARALLEL = --numprocesses $(JOBS) --dist loadfile
LENGTHY_TESTS := deploy package web test_bench.py test_overload.py test_round_trip.py test_schemathesis.py test_soak.py \
  test_api_same_answer.py test_embeddings_parity.py test_lifecycle.py test_ocr_keeping.py test_ocr_resume.py \
  test_ocr_steps.py test_pull.py
# Only Debian's own Node.js looks there by itself.
ESLINT := NODE_PATH=/usr/share/nodejs eslint --max-warnings 0

.PHONY: gpu gpu-tests test-gpu check-gpu check-slow-gpu
.PHONY: program install package demo configure-tests test-programs test-cpp test test-quick compare bench lint format
.PHONY: check-full check-slow check-asan check-tsan check-fuzz check-old-cpu check-fresh check-package
.PHONY: wheel check-python check-asan-cpp check-asan-python
.PHONY: check-avx-vnni check-arm check-arm-program
.NOTPARALLEL:

program:
	@scripts/need-packages build
	test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)
	cmake --build --preset $(PRESET) -j $(JOBS) --target fovea_cli fovea_help fovea_shared

install: $(SHIPPED)
	cmake --install $(SHIPPED_BUILD) --prefix $(PREFIX)

package: $(SHIPPED)
	@scripts/need-packages package
	cd $(SHIPPED_BUILD) && cpack

wheel:
	@scripts/need-packages build python
	$(PYTHON) -m venv --clear build-wheel/venv
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) build-wheel/venv/bin/pip wheel --no-deps --wheel-dir $(WHEELS) .

demo: program
	$(BUILD)/fovea run -m HuggingFaceTB/SmolVLM-256M-Instruct --image examples/photo.jpg -p "What is this?"

$(VENV): requirements-test.txt
	@scripts/need-packages python build test
	python3 -m venv .venv
	.venv/bin/pip install --quiet -r $<
	touch $@

configure-tests: $(VENV)
	@scripts/need-packages build test
	cmake --preset $(PRESET) -DFOVEA_TESTS=ON

test-programs: configure-tests
	cmake --build --preset $(PRESET) -j $(JOBS)

test-cpp: test-programs
	ctest --preset $(PRESET) -j $(JOBS)

test: test-cpp
	$(PYTEST) $(IN_PARALLEL)

# Leaves out real weights, browsers, clusters, installs, and the tests that load a server or fail its allocations.
test-quick: test-programs
	ctest --preset $(PRESET) -j $(JOBS) --exclude-regex 'OutOfMemory|Fuzz'
	$(PYTEST) $(IN_PARALLEL) -m "not hub and not slow" $(addprefix --ignore-glob=*/,$(LENGTHY_TESTS))

gpu:
	@scripts/need-packages build
	$(CONFIGURE_GPU) -DFOVEA_TESTS=OFF
	cmake --build $(GPU_BUILD) -j $(JOBS) --target fovea_cli fovea_help fovea_shared

gpu-tests: $(VENV)
	@scripts/need-packages build test
	$(CONFIGURE_GPU) -DFOVEA_TESTS=ON
	cmake --build $(GPU_BUILD) -j $(JOBS) --target fovea_cli gpu_test step_benchmark

# On Mesa's software driver, which ggml lists only if it is asked for by number. Its optimiser would
# take longer than the tests.
test-gpu: export GGML_VK_VISIBLE_DEVICES ?= 0
test-gpu: export FOVEA_TEST_GPU ?= Vulkan0
test-gpu: export GALLIVM_PERF ?= nopt
test-gpu: gpu-tests
	@scripts/need-packages vulkan
	$(GPU_BUILD)/tests/gpu/gpu_test --gtest_brief --gtest_filter='$(GPU_TESTS)'
	FOVEA_PROGRAM=$(GPU_BUILD)/fovea .venv/bin/pytest -m "not cpu_only" tests/gpu tests/server/test_serve_split.py \
	  $(foreach route,chat completion embeddings,tests/server/test_api_$(route).py)

check-gpu: gpu-tests
	.venv/bin/python tools/check_gpu.py --build $(GPU_BUILD)

compare: test-programs
	.venv/bin/pip install --quiet -r requirements-reference.txt
	.venv/bin/python tools/parity.py check --driver $(BUILD)/fovea_parity "$(MODEL)"

bench: configure-tests
	cmake --build --preset $(PRESET) -j $(JOBS) --target fovea_cli fovea_python fovea_timer
	.venv/bin/python tools/bench_all.py --build $(BUILD) -m "$(MODEL)" $(BENCH_FLAGS)

lint: $(VENV)
	@scripts/need-packages build test lint
	@clang-format --dry-run --Werror $(CPP_FILES)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	shellcheck scripts/* .ci/run packaging/debian/p*
	$(ESLINT) web
	tsc --project web
	cmake --preset lint $(if $(GGML),$(WITH_GGML),-DFOVEA_GGML=OFF)
	@sed -n 's/^ *"file": "\(.*\)".*/\1/p' build-lint/compile_commands.json | \
	  xargs -t -d '\n' -n 1 -P $(JOBS) clang-tidy --quiet -p build-lint

format: $(VENV)
	@scripts/need-packages lint
	@clang-format -i $(CPP_FILES)
	.venv/bin/ruff check --select I --fix
	.venv/bin/ruff format
	$(ESLINT) --fix web

# Too slow for CI.
check-full:
	@MAKE=$(MAKE) scripts/check-parts $(BUILD)/check-full $(CHECKS)

check-slow: test-programs
	@scripts/need-packages bootstrap package shells
	$(PYTEST) $(IN_PARALLEL) -m slow

check-slow-gpu:
	scripts/get-ggml build-ggml
	$(MAKE) test-gpu GGML=build-ggml GPU_TESTS='*'

check-asan: check-asan-cpp check-asan-python

check-asan-cpp:
	$(MAKE) PRESET=sanitize test-cpp

check-asan-python:
	$(MAKE) PRESET=sanitize test-programs
	FOVEA_PROGRAM=build-sanitize/fovea .venv/bin/pytest $(IN_PARALLEL) -m "not hub and not slow" --ignore tests/python

check-tsan:
	$(MAKE) PRESET=tsan test-cpp

check-fuzz: $(VENV)
	@scripts/need-packages build test fuzz
	cmake --preset fuzz
	cmake --build --preset fuzz -j $(JOBS) --target fuzzer
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# Nehalem has no AVX, so an instruction that escapes the run-time dispatch stops the program.
check-old-cpu: test-programs
	@scripts/need-packages emulator
	scripts/in-shards qemu-x86_64 -cpu Nehalem $(BUILD)/tests/device/device_test
	qemu-x86_64 -cpu Nehalem $(BUILD)/fovea run -m $(BUILD)/tiny-models/smolvlm --image examples/photo.jpg -p Hi -n 4

# On a processor with only AVX2, a signal handler carries out the two instructions that it lacks.
check-avx-vnni: export FOVEA_TEST_EMULATE_VNNI = 1
check-avx-vnni: test-programs
	$(BUILD)/tests/device/device_test --gtest_list_tests | grep --count /avxvnni
	scripts/in-shards $(BUILD)/tests/device/device_test --gtest_filter='*/avxvnni'

check-arm: $(VENV)
	@scripts/need-packages build arm emulator
	scripts/check-arm

check-arm-program: test-programs
	@scripts/need-packages arm emulator
	scripts/check-arm $(BUILD)/tiny-models/smolvlm

check-fresh:
	@scripts/need-packages bootstrap
	scripts/in-fresh-debian 'apt-get update && apt-get install --yes make && make demo && make test'

check-package: package
	@scripts/need-packages bootstrap
	scripts/in-fresh-debian scripts/check-package $(SHIPPED_BUILD)/fovea_*.deb

# With the preset's flags, ccache has the objects.
check-python: export CMAKE_ARGS = -DFOVEA_WERROR=$(if $(filter ci,$(PRESET)),ON,OFF)
check-python:
	@scripts/need-packages build python bootstrap
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) scripts/check-python
