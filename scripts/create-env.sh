#!/bin/sh
# create-env.sh FILE PREFIX: installs the conda-forge packages that FILE lists into PREFIX, unless it is up to date.
set -eu
file=$1
prefix=$(realpath -m "$2")
installed=$prefix/conda-meta/rekindle-environment.yml

cmp -s "$file" "$installed" && exit 0

tool=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "Install micromamba, mamba or conda (https://conda-forge.org/download/), then run this again." >&2
  exit 1
}
# `create` would delete an existing environment.
if [ -d "$prefix/conda-meta" ]; then action=update; else action=create; fi
echo "Installing the packages of $file into $2"
export MAMBA_ALWAYS_YES=true CONDA_ALWAYS_YES=true
# --quiet would hide the reason for a failure too.
log=$("$tool" env "$action" --prefix "$prefix" --file "$file" 2>&1) || {
  echo "$log" >&2
  exit 1
}
cp "$file" "$installed"
