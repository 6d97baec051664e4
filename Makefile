# Each target sets up what it needs. It takes Python 3.11 or later, and make.

# By default, the first Python for which constraints.txt has wheels.
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null \
	&& echo $$python && exit; done; echo python3)
# What `make book` computes afresh: check, all or none.
RECOMPUTE ?= check

# The active environment of environment.yml is used as it is. Otherwise .venv is made.
ifeq ($(notdir $(CONDA_DEFAULT_ENV)),mil-book)
BIN := $(CONDA_PREFIX)/bin
INSTALLED :=
else
BIN := .venv/bin
INSTALLED := .venv/.installed
endif

# Work is spread over processes, so each gets one BLAS thread.
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1
export MKL_NUM_THREADS := 1
export VECLIB_MAXIMUM_THREADS := 1

# Each notebook starts a Python of its own, which should not compile the packages again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help reproduce book test test-slow test-site lint refresh setup

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

reproduce: setup ## Compute both papers' tables and figures from the raw data, in _build/reproduced
	"$(BIN)/mil-book" reproduce

book: setup ## Run every notebook and build the site in _build/html
	"$(BIN)/mil-book" build --recompute $(RECOMPUTE)

# loadscope keeps a notebook's cells together, in order, in one kernel.
test: setup ## Run the tests and doctests, and hold each notebook to its stored outputs
	env -u MPLBACKEND "$(BIN)/pytest" -n logical --dist loadscope --ignore tests/browser -m "not slow"

test-slow: setup ## Run the thorough tests, and each page's rerun command
	env -u MPLBACKEND "$(BIN)/pytest" -n logical --dist worksteal tests --ignore tests/browser -m slow

test-site: setup ## Visit every page that `make book` built, in Chromium
	"$(BIN)/pytest" tests/browser

lint: setup ## Check style, formatting and types
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

refresh: setup ## Rewrite the committed outputs with `mil-book refresh`
	"$(BIN)/mil-book" refresh

setup: $(INSTALLED) ## Only install the package and its tools

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	{ echo "Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.12 book" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | .venv/bin/pip
	.venv/bin/python -m pip install --quiet -c constraints.txt -e ".[book,io,dask,dev]"
	@touch $@
