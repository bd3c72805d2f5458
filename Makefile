# Each target sets up its own virtual environment. Choose the interpreter with `make PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
POSTGRES := $(shell command -v initdb) $(wildcard /usr/lib/postgresql/*/bin/initdb)
TOOLS := $(VENV)/browser/chromium $(if $(strip $(POSTGRES)),,$(VENV)/tools/bin/initdb)

# The tests start many processes, and each would compile the libraries anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo examples vignettes test tools kernels lint docs wheel bench

demo: $(VENV)/.installed
	$(BIN)/python docs/demo.py build/report.html

examples: $(VENV)/.installed-dev
	$(BIN)/python docs/refresh.py

vignettes: $(VENV)/.installed-dev
	$(BIN)/python vignettes/build.py

test: $(BIN)/pip
	@$(MAKE) --jobs=3 --no-print-directory $(VENV)/.installed-dev tools
	$(BIN)/python -m pytest --numprocesses=auto --dist=worksteal

tools: $(TOOLS)

# Collecting the tests compiles most kernels. Done first, it is done once and not by every process.
kernels: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --collect-only --quiet --quiet >/dev/null

# The README's example, from a built wheel, in a clean environment outside the checkout.
wheel: $(BIN)/uv
	.ci/wheel $(abspath $(BIN))

bench: $(VENV)/.installed
	$(BIN)/python -m benchmarks $(NAMES)

# The pages keep their places in the repository, so the same links work here and on the site.
docs: $(VENV)/.installed-dev
	rm -rf build/pages && mkdir -p build/pages/data build/pages/vignettes
	cp -R README.md CHANGELOG.md LICENSE docs build/pages
	cp -R vignettes/*.md vignettes/*.py vignettes/figures build/pages/vignettes
	cp data/README.md build/pages/data
	$(BIN)/mkdocs build --strict

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy mboost_py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: set PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

# Two stamps, so that the demo does not wait for the test and lint tools to download.
$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

# The tests need many packages, which uv installs faster than pip.
$(BIN)/uv: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	@touch $@ $(VENV)/.installed

# The tests of the SQL export start a PostgreSQL server. This fetches one for a machine that has none.
$(VENV)/tools/bin/initdb: | $(BIN)/pip
	.ci/postgres $(abspath $(VENV))/tools

# The tests of the report open it in a browser. This finds one, or fetches one.
$(VENV)/browser/chromium: | $(BIN)/pip
	.ci/browser $(VENV)/browser
