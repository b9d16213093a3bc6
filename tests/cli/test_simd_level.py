"""Ranks with different CPUs compute bitwise identical results."""

import json
import os
import platform
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import AS_ROOT, BIN, MPIRUN, run
from numerics import get_command_json, get_command_result, write_table

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or "avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX2"
)


def run_with_variable_on_rank_2(assignment, *arguments):
    command = [str(BIN / "rekindle"), *map(str, arguments)]
    return subprocess.run(
        [*MPIRUN, "--with-ft", "ulfm", "-n", "2", *command, ":", "-n", "1", "env", assignment, *command],
        env={**os.environ, **AS_ROOT, "UCX_MEM_EVENTS": "n"},
        capture_output=True,
        text=True,
        check=True,
        timeout=60,
    )


def test_all_ranks_use_the_level_of_the_most_restricted(tmp_path):
    points = write_table(tmp_path, np.random.default_rng(1).standard_normal((4000, 19)))
    arguments = ["pca", "--input", points, "--components", 3, "--partitions", 6]
    expected = get_command_result(*arguments, env={"REKINDLE_SIMD": "sse2"})
    assert get_command_result(*arguments) != expected, "the input gives the same result at both SIMD levels"
    mixed = run_with_variable_on_rank_2("REKINDLE_SIMD=SSE2", *arguments, "--json")
    assert json.loads(mixed.stdout)["result"] == expected
    assert "warning" not in mixed.stderr


def test_a_resumed_run_keeps_the_level_of_its_checkpoint_or_is_rejected(tmp_path):
    features = np.random.default_rng(1).standard_normal((400, 19))
    labels = write_table(tmp_path, features[:, 0] > features[:, 1], "labels")
    arguments = ["logreg", "--features", write_table(tmp_path, features), "--labels", labels, "--solver", "gd"]
    arguments += ["--iterations", 8]
    lowest = {"REKINDLE_SIMD": "SSE2"}

    def run_until_killed(directory_name, env):
        checkpoint_options = ["--checkpoint-dir", tmp_path / directory_name, "--checkpoint-every", 0]
        run(
            "rekindle",
            *arguments,
            "--json",
            *checkpoint_options,
            env=env,
            faults="checkpoint-committed:0:3",
            status=-signal.SIGKILL,
        )
        return checkpoint_options

    resumed = get_command_json(*arguments, *run_until_killed("low", lowest))
    assert resumed["recovery"]["resumed_from_round"] == 3
    assert resumed["result"] == get_command_result(*arguments, env=lowest) != get_command_result(*arguments)
    assert (
        "SIMD level" in run("rekindle", *arguments, "--json", *run_until_killed("high", {}), env=lowest, status=2).err
    )


def test_an_unknown_level_is_rejected():
    error = run("rekindle", "--version", env={"REKINDLE_SIMD": "MMX"}, status=2).err
    assert "REKINDLE_SIMD: unknown SIMD level 'MMX'" in error and "AVX2" in error


def test_ranks_with_different_libm_variants_are_reported():
    mixed = run_with_variable_on_rank_2("GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4", "--version")
    assert "differ in the last bit between ranks 0 and 2" in mixed.stderr
