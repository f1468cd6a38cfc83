PYTHON ?= python3
# One benchmark peer needs Python 3.12; the variable lets pyenv find it.
PYTHON312 ?= PYENV_VERSION=3.12 python3.12

SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
# DuckDB's community build mounts this folder in a container, which lacks the Python that the host's .venv links to.
VENV := .venv$(if $(filter 1,$(LINUX_CI_IN_DOCKER)),-container)
BIN := $(VENV)/$(SCRIPTS)
DUCKDB_VERSION := $(shell $(PYTHON) -m tools.versions)

.PHONY: release debug shell demo test test_release test_debug readers lint bench fuzz memcheck reference wheel repository \
	test_source_install test_arm64 set_duckdb_version set_duckdb_tag configure_ci clean

release debug: $(VENV)/has-duckdb
	$(BIN)/python -m tools.extension $@

shell: release
	$(BIN)/duckdb -unsigned -cmd "LOAD 'build/release/lindel.duckdb_extension'"

demo: release $(VENV)/has-data
	$(BIN)/python -m tools.demo

test: release $(VENV)/has-test
	cargo test --locked --lib
	$(BIN)/python -m pytest -n 2 --dist loadgroup

# The SQL files and the hunt for faults on one build. The debug one checks overflow.
# With DUCKDB_PLATFORM set they take the file as it is: a host must not replace the one that a container built.
test_release test_debug: test_%: $(if $(DUCKDB_PLATFORM),,%) $(VENV)/has-test
	$(BIN)/python -m tools.sql_tests $*

# `pip install` from the last commit, which compiles everything a second time.
test_source_install: $(VENV)/has-test
	$(BIN)/python -m pytest test/test_install.py -m second_build

# Every reader on lindel's files; `make test` runs only those that are quick to install. It needs micromamba.
readers: release $(VENV)/has-test $(VENV)/has-chdb $(VENV)/has-spark .venv-pyarrow14/ready .venv-conda/ready
	JAVA_HOME="$(CURDIR)/.venv-conda/lib/jvm" $(BIN)/python -m pytest test/test_readers.py -m ""

# Runs the Rust tests and the SQL files under QEMU; ONLY=name picks Rust tests. docs/install.md lists what it needs.
test_arm64: export CARGO_BUILD_TARGET := aarch64-unknown-linux-gnu
test_arm64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := aarch64-linux-gnu-gcc
test_arm64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER := qemu-aarch64
test_arm64: export QEMU_LD_PREFIX ?= /usr/aarch64-linux-gnu
test_arm64: $(VENV)/has-duckdb
	@test -n "$(ARM64_PYTHON)" || { echo "set ARM64_PYTHON to a Python 3.11 for ARM64: see docs/install.md"; exit 1; }
	$(BIN)/python -m pip install --quiet --upgrade --target build/arm64/packages --only-binary :all: \
		--platform manylinux_2_28_aarch64 --python-version 3.11 duckdb==$(DUCKDB_VERSION) pytest
	DUCKDB_PLATFORM=linux_arm64 $(BIN)/python -m tools.extension debug arm64
	LINDEL_BUILD=arm64 PYTHONPATH=build/arm64/packages qemu-aarch64 $(ARM64_PYTHON) -m pytest test/test_sql.py
	cargo test --locked --lib $(ONLY)

lint: $(VENV)/has-test $(VENV)/has-lint
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo fmt --check --manifest-path bench/rust/peer/Cargo.toml
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

# ONLY=name runs one script of bench/. WRITE=1 also puts the tables into docs/benchmarks.
bench: release $(VENV)/has-test $(VENV)/has-tpch
	-@$(MAKE) --keep-going $(VENV)/has-chdb $(VENV)/has-delta $(VENV)/has-s2 .venv-spatial/ready .venv-hilbertsfc/ready
	LINDEL_BENCH_WRITE=$(WRITE) $(BIN)/python -m bench $(ONLY)

fuzz:
	LINDEL_FUZZ_SECONDS=$(or $(SECONDS),180) cargo test --locked --lib fuzz -- --nocapture --test-threads 4

memcheck: debug $(VENV)/has-test
	$(BIN)/python -m tools.memcheck

reference: debug
	$(BIN)/python -m tools.reference

wheel: $(VENV)/has-package
	$(BIN)/python -m build --wheel --outdir build/wheel

# KEY=private.pem signs the build.
repository: release $(VENV)/has-package
	$(BIN)/python -m tools.repository build/repository $(if $(KEY),--key "$(KEY)")

# DuckDB's community build calls these three, then release and test_release.
set_duckdb_version:
	@test "$(or $(DUCKDB_GIT_VERSION),v$(DUCKDB_VERSION))" = "v$(DUCKDB_VERSION)" || \
		{ echo "lindel is pinned to DuckDB v$(DUCKDB_VERSION), not $(DUCKDB_GIT_VERSION): see docs/install.md"; exit 1; }

# The bindings come from a crate, so there is no checkout of DuckDB to tag.
set_duckdb_tag:
	@:

configure_ci: $(VENV)/has-duckdb

clean:
	rm -rf build target

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-duckdb: Cargo.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet "pip>=25.1" duckdb==$(DUCKDB_VERSION) duckdb-cli==$(DUCKDB_VERSION)
	touch $@

$(VENV)/has-%: pyproject.toml | $(VENV)/has-duckdb
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

# What PyPI lacks: a GDAL that reads Parquet, and Java for Spark.
.venv-conda/ready:
	@command -v micromamba >/dev/null || { echo "install micromamba: https://mamba.readthedocs.io"; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv-conda" --channel conda-forge libgdal-arrow-parquet openjdk=21
	touch $@

.venv-%/ready: pyproject.toml | $(VENV)/has-duckdb
	$(if $(filter hilbertsfc,$*),$(PYTHON312),$(PYTHON)) -m venv .venv-$*
	$(BIN)/python -m pip --python .venv-$* install --quiet --group $*
	touch $@
