# shellcheck shell=sh
# Source this in the root of the checkout to use the compiler, MPI and Python in .deps.
export PATH="$PWD/.deps/bin:$PATH"
export CMAKE_PREFIX_PATH="$PWD/.deps"
export CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++
