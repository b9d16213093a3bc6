import math
from collections import Counter

import numpy as np
import pytest
from harness import run


def parse_values(text):
    return dict(line.rsplit(": ", 1) for line in text.splitlines())


def run_with_and_without_failure(program, *args, fault):
    """The output, which must be the same in one process and on 4 ranks of which one is killed."""
    single_process = run(program, *args).out
    with_failure = run(program, *args, ranks=4, faults=fault)
    assert "rank 2" in with_failure.err
    assert with_failure.out == single_process
    return parse_values(single_process)


@pytest.mark.parametrize("name", ["log-mining", "monte-carlo", "jacobi"])
def test_help_and_invalid_usage(name):
    assert "Example:" in run(f"example-{name}", "--help").out
    assert "Usage:" in run(f"example-{name}", status=2).err


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["example-jacobi", "8x", 5], "SIZE must be an integer from 1 to 50000, not '8x'"),
        (["example-jacobi", 8, 0], "ITERATIONS must be a positive integer, not '0'"),
        (["example-monte-carlo", 1, -1], "SEED must be an unsigned 64-bit integer, not '-1'"),
    ],
)
def test_an_invalid_argument_is_named(command, expected):
    assert expected in run(*command, status=2).err


def test_log_mining(tmp_path):
    rng = np.random.default_rng(8)
    lines = [
        f"2024-03-01 {rng.integers(24):02}:00:00 {rng.choice(['INFO', 'ERROR'])} {rng.choice(['HDFS', 'Web'])} item {i}"
        for i in range(2000)
    ]
    (tmp_path / "app.log").write_text("\n".join(lines))
    errors = [line for line in lines if "ERROR" in line]
    expected = {"errors": len(errors), "with HDFS": sum("HDFS" in line for line in errors)}
    expected |= Counter(f"{line[:13]}h" for line in errors)
    actual = run_with_and_without_failure(
        "example-log-mining", tmp_path / "app.log", "HDFS", "--partitions", 6, fault="task-end:2:3"
    )
    assert {name: int(count) for name, count in actual.items()} == expected


def test_monte_carlo():
    actual = run_with_and_without_failure("example-monte-carlo", 3, 1, fault="task-end:2:4")
    error = math.sqrt((4 + 2 * math.pi - math.pi**2) / (3 * 2**22))
    assert float(actual["standard error"]) == pytest.approx(error, rel=0.01)
    assert float(actual["estimate"]) == pytest.approx(math.pi, abs=4 * error)
    assert parse_values(run("example-monte-carlo", 3, 2).out)["estimate"] != actual["estimate"]


def test_jacobi():
    grid = np.zeros((13, 13))
    grid[0] = 1
    change, iteration_count = 1, 0
    while change > 1e-7:
        inner = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
        change, iteration_count = np.abs(inner - grid[1:-1, 1:-1]).max(), iteration_count + 1
        grid[1:-1, 1:-1] = inner
    actual = run_with_and_without_failure("example-jacobi", 11, 1000, fault="exchange-end:2:50")
    assert (int(actual["rounds"]), float(actual["last change"])) == (iteration_count, change)
    assert float(actual["mean temperature"]) == pytest.approx(inner.mean(), rel=1e-13)
    assert "did not converge" in run("example-jacobi", 11, 5).err
