"""Sorting long lines takes memory in proportion to the input. Expected output comes from Python's `sorted`."""

import subprocess
import sys

import pytest
from harness import BIN

MEBIBYTE = 1 << 20
# A child inherits the peak RSS of the process that forks it, so a small interpreter launches the command.
PRINT_PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, timeout=100)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.parametrize(
    ("line_count", "prefix_bytes", "partition_count"), [(1, 4 * MEBIBYTE, 1), (24, MEBIBYTE, 4), (24, MEBIBYTE, 24)]
)
def test_peak_memory_with_a_long_shared_prefix(line_count, prefix_bytes, partition_count, tmp_path):
    lines = [b"x" * prefix_bytes + b"%d\n" % (index * 7 % 20) for index in range(line_count)]
    (tmp_path / "input.txt").write_bytes(b"".join(lines))
    command = [BIN / "rekindle", "sort", "--input", "input.txt", "--output", "sorted"]
    options = ["--memory", "64M", "--threads", "2", "--partitions", str(partition_count)]
    launcher = [sys.executable, "-c", PRINT_PEAK_KIB]
    peak_kib = int(subprocess.check_output([*launcher, *command, *options], cwd=tmp_path, timeout=120))
    output = b"".join(part.read_bytes() for part in sorted((tmp_path / "sorted").glob("part-*")))
    is_sorted = output == b"".join(sorted(lines))  # outside the assertion, whose diff would take minutes
    assert is_sorted
    assert peak_kib < 200 * 1024
