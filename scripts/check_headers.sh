#!/usr/bin/env bash
# Compiles each public header alone with Clang. Most of them include BASE_HEADER, so it is precompiled for those.
set -euo pipefail
cd "$(dirname "$0")/.."
export BASE_HEADER=include/rekindle/detail/execution/node.hpp PRECOMPILED_HEADER=build/base-header.pch

run_clang() {
  .lint/bin/clang++ -std=c++23 -Wall -Wextra -Werror -Wno-missing-field-initializers -Iinclude -isystem .deps/include \
    -x c++-header "$@"
}

check_header() {
  local flags=()
  if [[ $(run_clang -MM "$1") == *"$BASE_HEADER"* ]]; then flags=(-include-pch "$PRECOMPILED_HEADER"); fi
  run_clang -fsyntax-only "${flags[@]}" "$1"
}
export -f run_clang check_header

run_clang -c -fpch-instantiate-templates "$BASE_HEADER" -o "$PRECOMPILED_HEADER"
# shellcheck disable=SC2016 # the inner shell expands $1
find include -name '*.hpp' ! -path "$BASE_HEADER" -print0 | xargs -0 -n 1 -P "$(nproc)" bash -c 'check_header "$1"' bash
