# A thin layer over CMake. Each target first installs, or names, the system packages that it lacks.
#
#   make                 build/hearth and the libraries
#   make demo            download a small model and stream an answer
#   make package         a .deb and a portable archive, in build/packages
#   make test            the C tests and the quick Python tests
#   make test-reference  comparisons with transformers and llama.cpp
#   make test-browser    the chat page, in Chromium
#   make test-packages   installs, the wheel, the NuGet package, the small build, the compatibility promise
#   make test-windows    a cross-build for Windows, under Wine
#   make lint            formatting, static analysis, warnings as errors, folder dependencies
#   make sanitize        the C tests under ASan and UBSan
#   make test-failures   every failure of memory, threads and files in turn, under ASan
#   make test-races      shared handles and the server under ThreadSanitizer
#   make coverage        the share of lines that the tests reach
#   make fuzz            each parser's fuzzer; FUZZERS="SECONDS NAME..." chooses
#   make test-emulated   the kernels and a small model on emulated Arm and x86 CPUs
#   make bench           Hearth against its peers; BENCH_FLAGS=--help lists the options
#   make clean           remove what was built; made models and Python environments stay

BUILD ?= build
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
DEMO_MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
DEMO_PROMPT ?= Explain in three sentences why the sky is blue.

export HEARTH_BUILD := $(BUILD)
MAKEFLAGS += --no-print-directory

# $(call compile,FOLDER,CMAKE OPTIONS)
compile = cmake -S . -B $(1) --log-level=WARNING $(2) $(CMAKE_FLAGS) && cmake --build $(1) --parallel $(JOBS)
# $(call c_tests,FOLDER)
c_tests = cd $(1) && ctest --output-on-failure --no-tests=error --parallel $(JOBS)

.PHONY: all demo package test test-reference test-browser test-packages test-windows test-emulated lint sanitize
.PHONY: test-failures test-races coverage fuzz bench clean
.NOTPARALLEL:

all:
	@scripts/require build
	@scripts/require vulkan || echo "Going on without the vulkan provider." >&2
	@$(call compile,$(BUILD))

demo: all
	$(BUILD)/hearth run $(DEMO_MODEL) "$(DEMO_PROMPT)" --quantize Q8_0 --max-tokens 256 --stats </dev/null

package: all
	scripts/package $(BUILD) $(BUILD)/packages

test:
	@scripts/require build cmocka python haproxy vulkan lavapipe
	@$(call compile,$(BUILD),-DHEARTH_TESTS=ON)
	$(call c_tests,$(BUILD))
	scripts/python test -m pytest tests/python $(PYTEST_FLAGS)

# These need the ort:NAME providers in the build.
test-reference test-packages lint coverage: export CMAKE_PREFIX_PATH ?= $(shell scripts/onnxruntime-headers)

test-reference: all
	@scripts/require lavapipe
	scripts/python reference -m pytest tests/reference $(PYTEST_FLAGS)

test-browser: all
	@scripts/require python browser
	scripts/python browser -m pytest tests/browser $(PYTEST_FLAGS)

test-packages: all
	@scripts/require python packaging abi shells
	scripts/python reference -m pytest tests/packages $(PYTEST_FLAGS)

test-windows: all
	@scripts/require python windows
	scripts/test-windows $(BUILD) $(JOBS)

test-emulated:
	@scripts/require build cmocka arm emulators
	scripts/test-emulated $(BUILD) $(JOBS)

lint:
	@scripts/require build cmocka python clang arm vulkan windows
	@$(call compile,$(BUILD)-lint,-DHEARTH_TESTS=ON -DHEARTH_WERROR=ON)
	scripts/lint $(BUILD)-lint $(JOBS)

sanitize: SANITIZERS := address,undefined
sanitize:
	@scripts/require build cmocka
	@$(call compile,$(BUILD)-sanitize,-DHEARTH_TESTS=ON -DHEARTH_SANITIZE=$(SANITIZERS) -DCMAKE_BUILD_TYPE=RelWithDebInfo)
	$(call c_tests,$(BUILD)-sanitize)

test-failures: sanitize
	@scripts/require python
	HEARTH_EVERY_FAULT=1 $(BUILD)-sanitize/tests/failures/test_failures
	HEARTH_EVERY_FAULT=1 HEARTH_BUILD=$(BUILD)-sanitize scripts/python test -m pytest tests/python/test_serve_failures.py

test-races:
	@scripts/require build cmocka python
	scripts/test-races $(BUILD) $(JOBS)

coverage:
	@scripts/require build cmocka python haproxy vulkan lavapipe llvm
	scripts/coverage $(BUILD) $(JOBS)

fuzz:
	@scripts/require build cmocka llvm
	scripts/fuzz $(FUZZERS)

bench: all
	scripts/python reference -m bench $(BENCH_FLAGS)

clean:
	rm -rf "$(BUILD)" "$(BUILD)-lint" "$(BUILD)-sanitize" "$(BUILD)-arm" "$(BUILD)-reference" "$(BUILD)-small" \
		"$(BUILD)-windows" "$(BUILD)-races" "$(BUILD)-fuzz" "$(BUILD)-coverage" build-wheel
