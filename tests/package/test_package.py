"""Rekindle as users obtain it: installed and relocated, unpacked from an archive, or built with FetchContent."""

import json
import os
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from harness import AS_ROOT, MPIRUN, ROOT

LOG = "ERROR HDFS one\nINFO HDFS two\nERROR disk three\nERROR HDFS four\n"
EXPECTED_OUTPUT = "3 2\n"  # errors, and errors that mention HDFS
MIN_GCC_VERSION = 16


def run(*command, **options):
    process = subprocess.run([str(argument) for argument in command], capture_output=True, text=True, **options)
    assert process.returncode == 0, (process.stdout + process.stderr)[-4000:]
    return process.stdout


def run_as_user(prefix, *command, cwd):
    """Runs `command` in an environment that refers neither to the checkout nor to .deps."""
    return run(*command, cwd=cwd, env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(cwd), **AS_ROOT}, timeout=60)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    run("cmake", "--install", ROOT / "build", "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved")


@pytest.fixture
def project(tmp_path):
    directory = Path(shutil.copytree(Path(__file__).parent / "project", tmp_path / "project"))
    (directory / "app.log").write_text(LOG)
    return directory


def build_project(project, *options):
    environment = {name: value for name, value in os.environ.items() if name != "CMAKE_PREFIX_PATH"}
    run("cmake", "-S", project, "-B", project / "build", "-G", "Ninja", *options, env=environment)
    run("cmake", "--build", project / "build", "--target", "count-errors", "--parallel", os.cpu_count())
    return project / "build" / "count-errors"


def find_system_compiler():
    """Returns the `c++` on PATH, which is not the one in .deps. Skips the test unless it can compile the headers."""
    compiler = shutil.which("c++")
    if not compiler or int(run(compiler, "-dumpversion").split(".")[0]) < MIN_GCC_VERSION:
        pytest.skip(f"c++ on PATH is {compiler}, expected version {MIN_GCC_VERSION} or later")
    return compiler


@pytest.mark.parametrize("uses_system_compiler", [False, pytest.param(True, marks=pytest.mark.packaging)])
def test_program_builds_with_find_package(prefix, project, uses_system_compiler):
    options = ["-DCMAKE_CXX_STANDARD=17"]  # which the imported target must raise
    if uses_system_compiler:
        options += [f"-DCMAKE_CXX_COMPILER={find_system_compiler()}", "-DCMAKE_BUILD_TYPE=Release"]
    program = build_project(project, f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    assert run_as_user(prefix, program, "app.log", cwd=project) == EXPECTED_OUTPUT
    assert run_as_user(prefix, "rekindle-run", "-n", 3, program, "app.log", cwd=project) == EXPECTED_OUTPUT


def test_installed_commands_load_installed_library(prefix):
    assert f"{prefix}/bin/../lib" in run("ldd", prefix / "bin" / "rekindle")
    supervisor_libraries = run("ldd", prefix / "bin" / "rekindle-run")
    assert "librekindle" not in supervisor_libraries and "libmpi" not in supervisor_libraries


def test_versions_match_changelog(prefix):
    version = next(line[3:] for line in (ROOT / "CHANGELOG.md").read_text().splitlines() if line.startswith("## "))
    for command in ("rekindle", "rekindle-run"):
        assert run_as_user(prefix, command, "--version", cwd=prefix).split()[:2] == [command, version]
    assert run("pkg-config", "--modversion", next(prefix.rglob("rekindle.pc"))).strip() == version


@pytest.mark.packaging
def test_program_builds_with_pkg_config(prefix, project):
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", next(prefix.rglob("rekindle.pc"))))
    run(os.environ.get("CXX", "c++"), "main.cpp", "-o", "count-errors", *flags, cwd=project)
    assert run_as_user(prefix, "./count-errors", "app.log", cwd=project) == EXPECTED_OUTPUT


@pytest.mark.packaging
def test_kmeans_runs_from_cpack_archive(tmp_path):
    run("cpack", "--config", ROOT / "build" / "CPackConfig.cmake", "-B", tmp_path / "packed")
    with tarfile.open(next((tmp_path / "packed").glob("rekindle-*.tar.gz"))) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    (prefix,) = (tmp_path / "unpacked").iterdir()
    np.savetxt(tmp_path / "points.csv", [[0, 0], [10, 10], [0, 2], [10, 14]], delimiter=",")
    command = "rekindle-run -n 3 rekindle kmeans --input points.csv --k 2 --init first --json"
    assert json.loads(run_as_user(prefix, *command.split(), cwd=tmp_path))["result"]["centers"] == [[0, 1], [10, 12]]
    assert (prefix / "share" / "rekindle" / "jobs" / "kmeans.sbatch").exists()
    assert os.access(prefix / "bin" / "rekindle-slurm", os.X_OK)


@pytest.mark.packaging
@pytest.mark.timeout(900)
def test_project_builds_with_fetch_content(project):
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    source = (f"-DREKINDLE_GIT_URL={ROOT.as_uri()}", f"-DREKINDLE_GIT_TAG={commit}")
    libraries = os.environ.get("CMAKE_PREFIX_PATH", "").replace(":", ";")
    program = build_project(project, *source, f"-DCMAKE_PREFIX_PATH={libraries}")  # unoptimised, and only the library
    assert run(program, "app.log", cwd=project, timeout=60) == EXPECTED_OUTPUT
    environment = {**os.environ, **AS_ROOT}
    assert run(*MPIRUN, "-n", 3, program, "app.log", cwd=project, env=environment, timeout=60) == EXPECTED_OUTPUT
