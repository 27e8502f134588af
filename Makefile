# Needs only Python 3.11 or newer. The demo has an environment of its own, to show that it runs without Halide.
PYTHON ?= python3
DEMO := .venv
DEV := .venv-dev
# PngSuite is not part of the project. Its tests run where this names a folder that holds it.
export REFHALIDE_PNGSUITE ?= $(abspath $(wildcard ../shared/pngsuite))

.PHONY: native-tools hvx-tools vulkan-tools opencl-tools browser-tools cpp-tools ffmpeg-tools demo test lint docs slow-docs bench mutants clean

demo: $(DEMO)/installed
	$(DEMO)/bin/refhalide check blur
	mkdir -p build
	$(DEMO)/bin/refhalide run blur -o build/blur.png

test: lint
	$(DEV)/bin/pytest -q -n 2 -rs

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

docs: $(DEV)/installed
	$(DEV)/bin/python -m tests.docs.generated

slow-docs: $(DEV)/installed
	REFHALIDE_SLOW_DOCS=1 $(DEV)/bin/pytest -q -n 2 tests/docs

bench: $(DEV)/installed
	$(DEV)/bin/python -m benchmarks.speed

mutants: $(DEV)/installed
	$(DEV)/bin/python -m tests.mutation

# Debian and Ubuntu. Without these, `make test` skips the tests that need them, and says so.
native-tools hvx-tools: PACKAGES := qemu-user clang-19 lld-19 llvm-19
vulkan-tools: PACKAGES := mesa-vulkan-drivers libvulkan1 libvulkan-dev
opencl-tools: PACKAGES := pocl-opencl-icd ocl-icd-opencl-dev
browser-tools: PACKAGES := chromium
cpp-tools: PACKAGES := g++
ffmpeg-tools: PACKAGES := ffmpeg
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
native-tools hvx-tools vulkan-tools opencl-tools browser-tools cpp-tools ffmpeg-tools:
	dpkg -s $(PACKAGES) >/dev/null 2>&1 || { $(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(PACKAGES); }

clean:
	rm -rf $(DEMO) $(DEV) build dist

$(DEV)/installed: EXTRAS := [dev,halide,dask]
$(DEMO)/installed $(DEV)/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	touch $@
