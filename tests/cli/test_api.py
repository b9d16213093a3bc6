"""The RDD API under mpirun: its unit tests, random graphs of operators, and long lineages."""

import functools
import random
import re
import signal

import pytest
from compiler import compile_cpp
from harness import BIN, run

SEED_COUNT = 48


def make_small_batch_env(batch_records, message_bytes=None):
    messages = {"REKINDLE_TEST_MESSAGE_BYTES": str(message_bytes)} if message_bytes else {}
    return {"REKINDLE_TEST_BATCH_RECORDS": str(batch_records), **messages}


@pytest.mark.parametrize(("ranks", "env"), [(4, {}), (3, make_small_batch_env(1, 512))])
def test_unit_tests_pass_under_mpirun(ranks, env):
    result = run("unit-api", "--gtest_color=no", "--gtest_filter=-Recovery.*", ranks=ranks, env=env)
    assert re.search(r"PASSED  \] \d\d+ tests", result.out)


def test_accumulator_in_foreach_counts_once_after_a_kill():
    assert "PASSED  ] 1 test" in run("unit-api", "--gtest_color=no", "--gtest_filter=Recovery.*", ranks=4).out


@functools.cache
def compute_reference_digests():
    return run("test-random_graphs", 0, SEED_COUNT, "--threads", 1).out.splitlines()


@pytest.mark.parametrize(
    ("ranks", "threads", "memory", "env", "faults"),
    [
        (1, 3, "1K", make_small_batch_env(1), None),
        (2, 2, "64K", make_small_batch_env(3, 64), None),
        (3, 1, "1K", make_small_batch_env(2, 256), None),
        (4, 2, "1G", {}, None),
        (5, 1, "16K", make_small_batch_env(5, 4096), None),
        (6, 1, "64K", make_small_batch_env(7), "exchange-round:2:40,task-end:4:900"),
        (8, 1, "1G", make_small_batch_env(100, 1000), None),
    ],
)
def test_random_graphs_match_the_model_and_are_bit_identical(ranks, threads, memory, env, faults):
    options = ("--threads", threads, "--memory", memory)
    result = run("test-random_graphs", 0, SEED_COUNT, *options, ranks=ranks, env=env, faults=faults)
    assert result.out.splitlines() == compute_reference_digests()
    assert len({line.split()[1] for line in result.out.splitlines()}) == SEED_COUNT
    spilled, lost = map(int, re.search(r"spilled (\d+) lost (\d+)", result.err).groups())
    assert spilled > 0 or memory == "1G"
    assert lost == (2 if faults else 0)


@pytest.mark.parametrize("seed", range(1, 7))
def test_random_graphs_are_bit_identical_after_stops_and_kills(tmp_path, seed):
    generator = random.Random(seed)
    command = ("test-random_graphs", seed, seed + 2, "--checkpoint-dir", "saved", "--checkpoint-every", 0)
    command += ("--trust-bound-values",)  # each iteration draws new parameters, which repeat by chance
    settings = {"cwd": tmp_path, "status": None}
    first = run(*command, faults=f"task-end:0:{generator.randint(5, 60)}", **settings)
    assert first.status == -signal.SIGKILL
    for stop_count in range(30):
        env = {"STOP_EVERY": str(generator.randint(2, 9))}
        cluster = {"ranks": 4, "faults": f"task-end:2:{generator.randint(3, 12)}"} if stop_count == 0 else {}
        result = run(*command, env=env, **cluster, **settings)
        assert not cluster or "lost rank 2" in result.err
        if result.status != 75 and "stopped by SIGUSR1" not in result.err:
            break
    assert stop_count > 0 and result.status == 0, result.err
    assert result.out.splitlines() == compute_reference_digests()[seed : seed + 2]


FUNCTION_LIBRARY = """
namespace {
long add_private(long left, long right) { return left + right; }
}
long cube_exported(long value) { return value * value * value; }
long (*get_private_function())(long, long) { return add_private; }
"""
FUNCTION_PROGRAM = """
#include <csignal>
#include <rekindle/rekindle.hpp>
namespace rk = rekindle;
long cube_exported(long value);
long (*get_private_function())(long, long);
static long scale(long value, long factor) { return value * factor; }

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    const auto input = ctx.range(0, 10, 1, 4).map(cube_exported).map(scale, 2L);
    const auto state = ctx.iterate("sum", std::pair(0, 0L), [&](auto& current) {
      std::cout << "iteration " << current.first << std::endl;
      if (current.first == 3 && std::getenv("STOP") != nullptr) std::raise(SIGUSR1);
      current.second += input.map(&scale, 3L).reduce(get_private_function());
      return ++current.first < 6;
    });
    std::cout << "total " << state.second << std::endl;
  });
}
"""


def test_plain_functions_of_executable_and_shared_library_run_on_all_ranks_and_resume(tmp_path):
    (tmp_path / "library.cpp").write_text(FUNCTION_LIBRARY)
    (tmp_path / "program.cpp").write_text(FUNCTION_PROGRAM)
    library, program, library_directory = tmp_path / "libfunctions.so", tmp_path / "program", BIN.parent / "lib"
    link_flags = [f"-L{library_directory}", "-lrekindle", f"-Wl,--allow-shlib-undefined,-rpath,{library_directory}"]
    for arguments in (
        ("-shared", "-fPIC", tmp_path / "library.cpp", "-o", library),
        ("-fPIE", "-pie", tmp_path / "program.cpp", library, "-o", program, *link_flags),
    ):
        compiled = compile_cpp(*arguments)
        assert compiled.returncode == 0, compiled.stderr

    options = ("--checkpoint-dir", "saved", "--checkpoint-every", 0)
    stopped = run(program, *options, ranks=4, env={"STOP": "1"}, cwd=tmp_path, status=None)
    assert stopped.out.splitlines() == [f"iteration {index}" for index in range(4)], stopped.err
    resumed = run(program, *options, ranks=3, cwd=tmp_path)
    expected_total = 6 * sum(value**3 * 2 * 3 for value in range(10))
    assert resumed.out.splitlines() == ["iteration 4", "iteration 5", f"total {expected_total}"]


def run_lineage_scenario(scenario, size, ranks):
    return [int(word) for word in run("test-lineage", scenario, size, "--threads", 1, ranks=ranks).out.split()]


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_chain_of_100000_maps_is_computed_and_destroyed(ranks):
    assert run_lineage_scenario("maps", 100_000, ranks) == [100_001, 1]


def test_a_loop_of_cache_and_unpersist():
    assert run_lineage_scenario("cache", 1000, 3) == list(range(2, 1002))


def test_a_loop_of_unions():
    assert run_lineage_scenario("union", 1000, 3) == list(range(2, 1002))


def test_a_loop_of_union_and_distinct():
    assert run_lineage_scenario("distinct", 1000, 3) == [1] * 1000


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_million_empty_tasks(ranks):
    """A cost quadratic in the task count would exceed the timeout."""
    assert run_lineage_scenario("tasks", 1_000_000, ranks) == [0, 1_000_000]
