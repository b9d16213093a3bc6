name: rekindle-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22
  - clangxx=22
  - ruff=0.16
  - mypy=2.3
  - shellcheck=0.11
  - doxygen=1.18
