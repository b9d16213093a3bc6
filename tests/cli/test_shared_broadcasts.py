"""The workers of a host hold a large flat broadcast once."""

import re
from pathlib import Path

from paused_job import PausedJob

LENGTH = 4 << 20
BROADCAST_BYTES = 9 * LENGTH


def read_memory_bytes(pid: int, field: str) -> int:
    return int(re.search(rf"^{field}: +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[1]) << 10


def get_store_bytes(pid: int) -> int:
    """The allocated size of the largest memfd that `pid` has open."""
    files = [path for path in Path(f"/proc/{pid}/fd").iterdir() if "memfd:rekindle" in str(path.resolve())]
    return max(path.stat().st_blocks * 512 for path in files)


def test_a_broadcast_is_held_once_and_outlives_the_worker_that_created_the_store(tmp_path: Path) -> None:
    job = PausedJob(tmp_path, LENGTH, ranks=5)
    try:
        job.wait_for_pause("first")
        pids = [job.get_pid(rank) for rank in range(1, 5)]
        assert all(read_memory_bytes(pid, "Rss") > BROADCAST_BYTES for pid in pids)
        assert all(read_memory_bytes(pid, "Pss_Anon") < BROADCAST_BYTES / 2 for pid in pids)
        assert 0.99 < get_store_bytes(pids[1]) / BROADCAST_BYTES < 1.01
        job.kill(1)
        job.resume("first")
        job.wait_for_pause("last")
        job.wait_until(lambda: get_store_bytes(pids[1]) < 1 << 20)
    except BaseException:
        job.stop()
        raise
    job.resume("last")
    assert job.finish().out == job.get_expected_output(1)


def test_a_worker_that_dies_while_writing_a_broadcast_does_not_block_the_others(tmp_path: Path) -> None:
    faults = "share-broadcast:1,share-broadcast:2,share-broadcast:3"
    job = PausedJob(tmp_path, 1 << 20, "--spares", 1, ranks=5, faults=faults)
    job.resume("first")
    job.resume("last")
    assert job.finish().out in [job.get_expected_output(lost_count) for lost_count in (1, 2, 3)]
