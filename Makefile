PYTHON ?= python3
# One benchmark peer needs Python 3.12; the variable lets pyenv find it.
PYTHON312 ?= PYENV_VERSION=3.12 python3.12

SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
DUCKDB_VERSION := $(shell $(PYTHON) -m tools.versions)

.PHONY: release debug shell demo test test_release test_debug lint bench fuzz memcheck reference wheel repository \
	set_duckdb_version configure_ci clean

release debug: .venv/has-duckdb
	$(BIN)/python -m tools.extension $@

shell: release
	$(BIN)/duckdb -unsigned -cmd "LOAD 'build/release/lindel.duckdb_extension'"

demo: release .venv/has-data
	$(BIN)/python -m tools.demo

test: release test_debug .venv/has-test
	cargo test --locked
	$(BIN)/python -m pytest

# The debug build checks overflow, so the SQL tests run on both.
test_release test_debug: test_%: % .venv/has-test
	LINDEL_BUILD=$* $(BIN)/python -m pytest test/test_sql.py test/test_faults.py

lint: .venv/has-test .venv/has-lint
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

# ONLY=name runs one script of bench/. WRITE=1 also puts the tables into docs/benchmarks.
bench: release .venv/has-test .venv/has-tpch
	-@$(MAKE) --keep-going .venv/has-chdb .venv/has-s2 .venv-spatial/ready .venv-hilbertsfc/ready
	LINDEL_BENCH_WRITE=$(WRITE) $(BIN)/python -m bench $(ONLY)

fuzz:
	LINDEL_FUZZ_SECONDS=$(or $(SECONDS),180) cargo test --locked --lib fuzz -- --nocapture --test-threads 4

memcheck: debug .venv/has-test
	$(BIN)/python -m tools.memcheck

reference: debug
	$(BIN)/python -m tools.reference

wheel: .venv/has-package
	$(BIN)/python -m build --wheel --outdir build/wheel

# KEY=private.pem signs the build.
repository: release .venv/has-package
	$(BIN)/python -m tools.repository build/repository $(if $(KEY),--key "$(KEY)")

# DuckDB's community build calls these two, then release and test_release.
set_duckdb_version:
	@test "$(or $(DUCKDB_GIT_VERSION),v$(DUCKDB_VERSION))" = "v$(DUCKDB_VERSION)" || \
		{ echo "lindel is pinned to DuckDB v$(DUCKDB_VERSION), not $(DUCKDB_GIT_VERSION): see docs/install.md"; exit 1; }

configure_ci: .venv/has-duckdb

clean:
	rm -rf build target

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/has-duckdb: Cargo.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet "pip>=25.1" duckdb==$(DUCKDB_VERSION) duckdb-cli==$(DUCKDB_VERSION)
	touch $@

.venv/has-%: pyproject.toml | .venv/has-duckdb
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

.venv-%/ready: pyproject.toml | .venv/has-duckdb
	$(if $(filter hilbertsfc,$*),$(PYTHON312),$(PYTHON)) -m venv .venv-$*
	$(BIN)/python -m pip --python .venv-$* install --quiet --group $*
	touch $@
