name: rekindle
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx_linux-64=16
  - cmake>=4.4
  - ninja
  - pkg-config
  # Libraries
  - openmpi=5
  - hdf5=*=nompi*
  - libboost-devel
  - cereal
  - fmt
  - nlohmann_json
  - fast_float
  - xxhash
  - re2
  - zlib
  - libdeflate
  - libhwy
  - eigen
  - libedit
  # Tests: the frameworks, and the independent sources of expected values
  - gtest
  - python=3.14
  - pytest
  - pytest-timeout
  - pytest-xdist
  - numpy
  - h5py
  - scipy
  - scikit-learn
  - networkx
