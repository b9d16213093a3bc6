# The benchmark's peers, and what its scripts import. Spark is pinned because its peer is compiled against it.
name: rekindle-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.13
  - pyspark=4.1.2
  - openjdk=21
  - python-duckdb>=1.5.1
  - ripgrep>=15.2
  - scikit-learn>=1.9
  - numpy
  - h5py
  - matplotlib-base
  - pandas
