"""Data beyond the budget, and beyond what 32-bit sizes hold. Expected values come from NumPy."""

import os
import re
import subprocess

import numpy as np
import pytest
from harness import BIN, run


def run_scenario(*args, **options):
    result = run("test-memory", *args, **options)
    result.lines = result.out.splitlines()
    result.spilled = int(re.search(r"spilled=(\d+)|$", result.err)[1] or 0)
    return result


def compute_digest(keys, values):
    products = (np.asarray(keys, np.uint64) + 1) * (np.asarray(values, np.uint64) + 1)
    return [len(products), int(products.sum()), int((products * np.arange(len(products), dtype=np.uint64)).sum())]


def parse_numbers(line):
    return [int(word) for word in line.split()]


def make_pairs(count, keys):
    values = np.arange(count)
    return values * 48271 % keys, values


# Many keys in many buckets; so many per bucket that tables overflow; and a few keys too large for any table.
@pytest.mark.parametrize(
    ("count", "key_count", "partitions"), [(2_500_000, 700_001, 5), (1_200_000, 1_200_007, -1), (2_500_000, 2, 3)]
)
def test_operators_on_five_times_the_budget(count, key_count, partitions, tmp_path):
    keys, values = make_pairs(count, key_count)
    budget = ["--memory", count * 16 // 5, "--scratch", tmp_path]
    tight = run_scenario("operators", count, key_count, partitions, *budget, ranks=3)
    ordered, reduced, grouped, joined = map(parse_numbers, tight.lines)

    order = np.argsort(keys, kind="stable")
    assert ordered == compute_digest(keys[order], values[order])
    present = np.unique(keys)
    assert reduced[:2] == compute_digest(present, np.bincount(keys, values)[present])[:2]
    assert grouped[:2] == compute_digest(present, np.bincount(keys)[present])[:2]
    left = dict(zip(*make_pairs(3, 3), strict=True))
    assert joined[:2] == compute_digest([left[key] for key in keys[keys < 3]], values[keys < 3])[:2]

    assert tight.spilled > count * 16
    assert not list(tmp_path.iterdir())
    roomy = run_scenario("operators", count, key_count, partitions)
    assert (roomy.spilled, roomy.lines) == (0, tight.lines)


def test_groups_keep_input_order_when_spilled():
    keys, values = make_pairs(1_000_000, 101)
    groups = [values[keys == key] for key in range(101)]
    expected = compute_digest(range(101), [group[-1] - group[0] + len(group) for group in groups])
    assert parse_numbers(run_scenario("groups", 1_000_000, 101, "--memory", "2M", ranks=3).out)[:2] == expected[:2]


def test_a_huge_key_can_be_streamed_but_not_grouped():
    result = run_scenario("huge-key", "--memory", "64M", status=1)
    assert parse_numbers(result.out) == compute_digest([0], [20_000_000])
    assert "20000000 values" in result.err
    assert "map_groups" in result.err


@pytest.mark.parametrize(("budget", "files"), [("1G", 0), ("1M", 1)])
def test_a_wide_shuffle_makes_at_most_one_file_per_rank(budget, files, tmp_path):
    assert run_scenario("files", "--memory", budget, "--scratch", tmp_path, ranks=3).lines == [str(files)]


@pytest.mark.parametrize("limit", [7, 4096])
def test_records_larger_than_a_message(limit):
    size = limit * 1500 + 1
    sent, received = run_scenario("big-record", size, ranks=3, env={"REKINDLE_TEST_MESSAGE_BYTES": str(limit)}).lines
    assert sent == received
    assert sent.startswith(f"{size}:")


def test_workers_leak_nothing_while_the_driver_is_slow():
    total, heap_megabytes = parse_numbers(
        run_scenario("slow-driver", ranks=3, env={"REKINDLE_TEST_MESSAGE_BYTES": "16384"}).out
    )
    assert total == 8 * 4_000_000
    assert heap_megabytes < 30


@pytest.mark.skipif("REKINDLE_FULL_SIZE" not in os.environ, reason="needs 22 GB of memory: set REKINDLE_FULL_SIZE=1")
def test_a_record_above_2_gib():
    sent, received = run_scenario("big-record", 2**31 + 1, "--memory", "1G", ranks=3).lines
    assert sent == received
    assert sent.startswith(f"{2**31 + 1}:")


@pytest.mark.parametrize("partitions", [1, 100])
def test_a_collect_that_cannot_fit_is_rejected(partitions):
    assert run_scenario("collect", 10_000, partitions, "--driver-memory", "1M", ranks=2).lines == ["10000"]
    error = run_scenario("collect", 1_000_000, partitions, "--driver-memory", "1M", ranks=2, status=1).err
    assert "collect at memory.cpp" in error
    assert "to_local_iterator" in error


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ("1G", ["recomputed ram", "kept ram", "kept ram", "kept disk", "kept ram"]),
        ("600K", ["recomputed ram", "recomputed", "kept disk", "kept disk", "kept disk"]),
    ],
)
def test_storage_levels(budget, expected):
    lines = run_scenario("levels", "--memory", budget).lines
    assert [line[: len(start)] for line, start in zip(lines[2::3], expected, strict=True)] == expected
    assert all(parse_numbers(line) == compute_digest(*make_pairs(100_000, 7)) for line in lines[0::3] + lines[1::3])


def test_dropping_the_last_handle_frees_the_data():
    assert run_scenario("dropped-handles", "--memory", "40M", "--threads", 1, ranks=2).spilled == 0


def test_2000_shuffle_iterations_stay_within_a_small_budget():
    # Each iteration stores about 64 KB, so keeping them all would spill.
    result = run_scenario("shuffle-iterations", 2000, "--memory", "4M", "--threads", 1, ranks=3)
    keys, values = make_pairs(2000, 2003)
    assert parse_numbers(result.out)[:2] == compute_digest((keys + 2000) % 2003, values)[:2]
    assert result.spilled == 0


def run_with_limit(limit_option, *arguments):
    """Runs test-memory under `ulimit`, with 400 MB for the resource that `limit_option` names."""
    command = ["sh", "-c", f'ulimit {limit_option} 400000; exec "$@"', "sh", BIN / "test-memory", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("limit_option", ["-v", "-d"])
@pytest.mark.parametrize("options", [(), ("--threads", 8)], ids=["default threads", "8 threads"])
def test_the_default_budget_respects_resource_limits(limit_option, options):
    result = run_with_limit(limit_option, "cache-megabytes", 420, *options)
    assert (result.returncode, result.stdout) == (0, f"{420 * 128}\n"), result.stderr
    assert "spilled=0" not in result.stderr


@pytest.mark.parametrize("limit_option", ["-v", "-d"])
def test_the_default_result_budget_respects_resource_limits(limit_option):
    result = run_with_limit(limit_option, "collect", 30_000_000, 100)
    assert result.returncode == 1 and "to_local_iterator" in result.stderr


def test_a_full_disk_is_a_clear_error(tmp_path):
    mount = 'mount -t tmpfs -o size=1m none "$0" || exit 77; exec "$@" --scratch "$0"'
    program = [BIN / "test-memory", "operators", "1000000", "1000003", "4", "--memory", "2M"]
    result = subprocess.run(
        ["unshare", "-rm", "sh", "-c", mount, tmp_path, *program], capture_output=True, text=True, timeout=60
    )
    if result.returncode == 77 or result.stderr.startswith("unshare:"):
        pytest.skip("cannot mount a small file system")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"{tmp_path}: No space left on device" in result.stderr
