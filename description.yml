# The descriptor for DuckDB's list of community extensions. Whoever submits it replaces each FILL_IN.
extension:
  # An older, unrelated extension holds this name in that list, so submitting needs its maintainers' consent.
  name: lindel
  description: Hilbert and Morton keys, and files clustered by several columns
  version: 0.1.0
  language: Rust
  build: cargo
  license: MIT
  requires_toolchains: rust;python3
  # The build has no rules for WebAssembly, and the duckdb package that it installs has no wheel for musl.
  excluded_platforms: wasm_mvp;wasm_eh;wasm_threads;linux_amd64_musl;linux_arm64_musl
  maintainers:
    - FILL_IN # a GitHub user name

repo:
  github: FILL_IN # owner/repository
  ref: FILL_IN # the hash of the commit to build

docs:
  hello_world: |
    SELECT hilbert_encode([1, 2, 3]::UTINYINT[3]);
  extended_description: |
    lindel maps several columns to one key. Rows sorted by it let DuckDB skip most of a file for a filter on any of them.
