# Each target installs what it needs into .venv.
# Ubuntu 22.04's python3 is too old, so tools/system.sh puts python3.11 beside it.
PYTHON ?= $(shell python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' && echo python3 || echo python3.11)
PORT ?= 9092
DATA ?= ../shared/data
MARKS ?= not slow
BIN := .venv/bin

.PHONY: demo demo-live parts test lint kafka soak bench bench-quick

.venv/ready:
	$(PYTHON) -m venv .venv
	touch $@

.venv/core: pyproject.toml .venv/ready
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/serve .venv/dev .venv/bench .venv/bench-quick: .venv/%: pyproject.toml .venv/ready
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

demo: .venv/core
	$(BIN)/streamcore cluster examples/data/flights.csv.gz

demo-live: .venv/serve
	PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/live.sh

# The real parts that the tests run against. The system's come first, since .venv needs its Python.
parts:
	PYTHON='$(PYTHON)' bash tools/system.sh || [ -z "$$STREAMCORE_REQUIRE_REAL" ]
	$(MAKE) --silent .venv/dev
	$(BIN)/python -m tools.browser
	$(BIN)/python -m tools.s3

# More workers than two cores, since many tests wait on servers.
test: parts
	$(BIN)/python -m compileall -q streamcore connectors
	$(BIN)/python -m tools.warm
	$(BIN)/pytest -n 3 --dist loadgroup -m '$(MARKS)' $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka:
	$(PYTHON) -m tools.broker $(PORT)

soak: parts
	STREAMCORE_KILLS=250 STREAMCORE_REQUIRE_REAL=1 $(BIN)/pytest -n 2 -k kill_9 -rP

# bico declares an old numpy, but works on the new one.
bench: .venv/bench .venv/dev
	$(BIN)/pip install --quiet --no-deps bico
	$(BIN)/python -m tools.s3
	$(BIN)/python -m benchmarks --data $(DATA) $(ONLY)

# The broker needs Java and Maven. If they cannot be had, its figures fail and the rest are measured.
bench-quick:
	@{ command -v java && command -v mvn && $(PYTHON) -c 'import ensurepip'; } >/dev/null 2>&1 \
		|| PYTHON='$(PYTHON)' bash tools/system.sh || true
	@$(MAKE) --silent .venv/bench-quick
	$(BIN)/python -m benchmarks.quick $(if $(AGAINST),--against '$(AGAINST)') $(if $(JSON),--json '$(JSON)') $(ONLY)
