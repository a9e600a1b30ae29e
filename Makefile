# make demo   sets up .venv, builds, and runs the main example
# make test   the same, and runs the tests
# OFFLINE=1   installs nothing, and uses $(PYTHON) with the packages that it has

PYTHON ?= python3
# Installed only if $(PYTHON) has no torch.
TORCH ?= torch==2.13.0

ifdef OFFLINE
RUN := PYTHONPATH=ops $(PYTHON)
else
RUN := .venv/bin/python
endif

.PHONY: demo test lint bench build clean

demo: build
	$(RUN) examples/images.py

test: build $(if $(OFFLINE),,.venv/has-test)
	$(RUN) -m pytest $(PYTEST_ARGS)

bench: build
	$(RUN) -m strictops.bench $(BENCH_ARGS)

lint: build $(if $(OFFLINE),,.venv/has-test .venv/has-lint .venv/has-models)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	$(RUN) -m tools.fit --check
	git ls-files '*.h' '*.cpp' '*.cu' '*.cuh' | PATH=".venv/bin:$$PATH" xargs clang-format --dry-run -Werror

build: $(if $(OFFLINE),,.venv/has-strictops)
	$(RUN) setup.py -q build_ext --inplace

clean:
	rm -rf build ops/strictops/lib ops/strictops/_transform_functions.py

# The .pth file lets the environment see a torch that $(PYTHON) already has.
.venv/has-tools:
	$(PYTHON) -m venv .venv
	$(PYTHON) -c 'import importlib.util as u, pathlib as p; s = u.find_spec("torch"); print(p.Path(s.origin).parents[1] if s else "")' \
		> "$$($(RUN) -c 'import site; print(site.getsitepackages()[0])')/outer-torch.pth"
	$(RUN) -c 'import importlib.util as u; exit(not u.find_spec("torch"))' || $(RUN) -m pip install -q '$(TORCH)'
	$(RUN) -m pip install -q 'setuptools>=77' ninja numpy
	if [ -e /dev/nvidiactl ] && ! PATH="$$CUDA_HOME/bin:$$PATH:/usr/local/cuda/bin" command -v nvcc; then \
		$(RUN) -m pip install -q 'cuda-toolkit[nvcc,crt,nvvm,cudart,cccl]==13.0.*'; fi
	touch $@

# Built before pip is called, since pip hides the progress.
.venv/has-strictops: .venv/has-tools pyproject.toml
	$(RUN) setup.py -q build_ext --inplace
	$(RUN) -m pip install -q --no-build-isolation -e .
	touch $@

.venv/has-%: .venv/has-strictops
	$(RUN) -m pip install -q --no-build-isolation -e '.[$*]'
	touch $@
