name: rekindle-sanitizers
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The serialization of padded types needs __builtin_clear_padding, which is new in this version.
  - clangxx=23
  - compiler-rt=23
