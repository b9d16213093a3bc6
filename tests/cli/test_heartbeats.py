"""Inner nodes of the heartbeat tree are stopped and killed under a real mpirun."""

import re
import signal
from pathlib import Path

import pytest
from paused_job import PausedJob


def start_job(directory: Path, faults: str | None = None) -> PausedJob:
    """The driver's children are 1 and 4. Those of 1 are 2 and 3, those of 4 are 5 and 6, and that of 6 is 7."""
    environment = {"REKINDLE_TEST_TREE_FAN_OUT": "2"}
    job = PausedJob(directory, 16, "--worker-timeout", 1, ranks=8, env=environment, faults=faults)
    job.wait_for_pause("first")
    return job


def get_evicted_ranks(error_output: str) -> set[int]:
    return {int(rank) for rank in re.findall(r"evicted rank (\d+)", error_output)}


@pytest.mark.parametrize(("stopped_ranks", "killed_ranks"), [({1, 4, 6}, set()), ({7, 3}, {4, 6})])
def test_only_stopped_ranks_are_evicted(tmp_path: Path, stopped_ranks: set[int], killed_ranks: set[int]) -> None:
    job = start_job(tmp_path)
    for rank in stopped_ranks | killed_ranks:
        job.kill(rank, signal.SIGSTOP if rank in stopped_ranks else signal.SIGKILL)
    job.resume("first")
    job.resume("last")
    result = job.finish(60)
    assert result.out == job.get_expected_output(len(stopped_ranks | killed_ranks))
    assert get_evicted_ranks(result.err) == stopped_ranks


def test_a_rank_that_stops_before_a_shrink_is_evicted_alone(tmp_path: Path) -> None:
    job = start_job(tmp_path, faults="shrink:7:1:stop")
    job.kill(2)
    job.resume("first")
    job.resume("last")
    result = job.finish(60)
    assert (result.out, get_evicted_ranks(result.err)) == (job.get_expected_output(2), {7})


def test_a_leaf_that_stops_during_shutdown_does_not_hang_the_job(tmp_path: Path) -> None:
    job = start_job(tmp_path, faults="stop:7:1:stop")
    job.resume("first")
    job.resume("last")
    assert job.finish(60).out == job.get_expected_output(0)


@pytest.mark.parametrize("stopped_ranks", [[0], [0, 1, 4]])
def test_a_stopped_driver_ends_the_job(tmp_path: Path, stopped_ranks: list[int]) -> None:
    job = start_job(tmp_path)
    for rank in stopped_ranks:
        job.kill(rank, signal.SIGSTOP)
    assert job.finish(30).status != 0
