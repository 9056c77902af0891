PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# CUDA=12, 13 or none picks the GPU packages. Otherwise an earlier set-up decides, or else the driver.
ifndef CUDA
CUDA := $(patsubst $(VENV)/.cuda-%,%,$(firstword $(wildcard $(VENV)/.cuda-1?)))
endif
ifeq ($(CUDA),)
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA.*Version: *\([0-9]*\).*/\1/p' | awk '$$1 >= 12 { print ($$1 == 12 ? 12 : 13); exit }')
endif
ifeq ($(CUDA),)
ON_LOGIN_NODE := $(shell command -v sbatch)
CUDA := $(if $(wildcard $(VENV)/.cuda-none),none,$(if $(ON_LOGIN_NODE),12,none))
endif
ifeq ($(filter $(CUDA),12 13 none),)
$(error CUDA must be 12, 13 or none, not '$(CUDA)')
endif

COMMA := ,
EXTRAS := test$(if $(filter none,$(CUDA)),,$(COMMA)cuda$(CUDA))
# The pinned versions. `LOCK=` takes the newest that pyproject.toml allows instead.
LOCK := requirements/$(if $(filter none,$(CUDA)),cpu,cuda$(CUDA)).txt
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(addprefix --constraint ,$(LOCK))
INSTALLED := $(VENV)/.cuda-$(CUDA)
IN_VENV := PATH="$$PWD/$(BIN):$$PATH"
# Each run is a new Python, which would compile warpsweep again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run setup test-setup test test-slow test-cluster lint lock schema

run: setup
	$(IN_VENV) $(BIN)/python -m warpsweep run

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml $(LOCK)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "warpsweep needs Python 3.11 or newer: make PYTHON=python3.11")'
	@$(if $(and $(ON_LOGIN_NODE),$(filter 12,$(CUDA))),echo "Found Slurm but no GPU driver: installing for CUDA 12. CUDA=13 or CUDA=none changes that.")
	$(PYTHON) -m venv $(if $(filter-out $@ %-none,$(wildcard $(VENV)/.cuda-*)),--clear) $(VENV)
	$(INSTALL) --editable '.[$(EXTRAS)]'
	@rm -f $(VENV)/.cuda-* && touch $@

# The CUDA extras bring their own torch. `make run` needs none without a GPU, and it is large.
test-setup: setup
	$(if $(filter none,$(CUDA)),@$(BIN)/python -c 'import importlib.util as u; exit(not u.find_spec("torch"))' || $(INSTALL) --editable '.[cpu]')

test: test-setup
	$(IN_VENV) $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=8 -m 'not cluster and not slow'

test-slow: test-setup
	$(IN_VENV) $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=8 -m 'slow and not cluster'

# The cluster's tests mostly wait for Slurm, so they get more workers than cores.
test-cluster: test-setup
	$(IN_VENV) $(BIN)/python -m pytest --numprocesses=5 -m cluster

lint: setup
	$(INSTALL) --editable '.[lint]'
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(IN_VENV) $(BIN)/snakefmt --check Snakefile workflow
	$(IN_VENV) $(BIN)/snakemake --lint
	$(BIN)/lint-imports

# It does not depend on setup, which fails while a pin contradicts pyproject.toml.
lock:
	@test -x $(BIN)/uv || { $(PYTHON) -m venv $(VENV) && $(BIN)/python -m pip install --quiet --disable-pip-version-check uv; }
	for extra in cpu cuda12 cuda13; do \
	  $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --extra test --extra lint --extra $$extra \
	    --custom-compile-command 'make lock' --annotation-style line --output-file requirements/$$extra.txt $(ARGS) || exit; \
	done

schema: setup
	$(BIN)/python -c 'import json; from warpsweep.config.schema import Config; print(json.dumps(Config.model_json_schema(), indent=1))' > workflow/schemas/config.schema.json

APPTAINER ?= $(if $(shell command -v apptainer),apptainer,$(if $(shell command -v singularity),singularity,$(error Neither apptainer nor singularity is on PATH)))
IMAGE ?= warpsweep.sif

.PHONY: container-build container-run

# An image is often built on a machine without a GPU, so it gets CUDA 12 there. IMAGE_CUDA=none gives it no GPU packages.
IMAGE_CUDA ?= $(subst none,12,$(CUDA))
# BASE_IMAGE is an image file to start from, where no registry can be reached.
FROM_BASE = $(if $(BASE_IMAGE),--build-arg BOOTSTRAP=localimage --build-arg BASE="$(BASE_IMAGE)")
container-build:
	$(APPTAINER) build --force --build-arg CUDA=$(IMAGE_CUDA) $(FROM_BASE) "$(IMAGE)" envs/warpsweep.def

container-run:
	@test -e "$(IMAGE)" || { echo "There is no $(IMAGE). Run make container-build first." >&2; exit 2; }
	$(APPTAINER) run --nv --bind "$$PWD" "$(IMAGE)" run $(ARGS)
