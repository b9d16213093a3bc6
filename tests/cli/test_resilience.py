"""Workers die, freeze and stall under a real mpirun; the output must be bit-identical to a fault-free run's."""

import functools
import re
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import Job, run


def run_scenario(name, *args, **options):
    with tempfile.TemporaryDirectory() as directory:
        result = run("test-resilience", name, directory, *args, **options)
        return summarize_run(result, Path(directory))


def summarize_run(result, directory):
    tasks = directory / "tasks"
    return SimpleNamespace(
        output=(result.out, [part.read_bytes() for part in sorted(directory.glob("out/part-*"))]),
        err=result.err,
        status=result.status,
        tasks=[tuple(map(int, line.split())) for line in tasks.read_text().splitlines()] if tasks.exists() else [],
        **{name: int(value) for name, value in re.findall(r"(lost|spares|rebuilt)=(\d+)", result.err)},
    )


@functools.cache
def get_expected_output(name):
    return run_scenario(name).output


PROTOCOL_STEP_FAULTS = [
    "define:2:3",
    "task-start:1",
    "task-start:2:20",
    "task-end:3:9",
    "report:1:5",
    "reported:2:5",
    "shuffle:1",
    "shuffle:3:7",
    "copy:2",
    "serve:3",
    "serve:1:4",
    "exchange-sizes:2:2",
    "exchange-round:1:3",
    "exchange-end:3:4",
]


# Of 6 workers, rank 1 is then the parent of 2 and 3, and rank 4 that of 5 and 6.
BINARY_TREE = {"REKINDLE_TEST_TREE_FAN_OUT": "2"}


@pytest.mark.parametrize("spare_count", [0, 1])
@pytest.mark.parametrize("fault", PROTOCOL_STEP_FAULTS)
def test_recovery_from_a_kill_at_each_protocol_step(fault, spare_count):
    result = run_scenario("mixed", "--spares", spare_count, ranks=4 + spare_count, faults=fault)
    assert (result.lost, result.spares) == (1, spare_count)
    assert result.output == get_expected_output("mixed")


@pytest.mark.parametrize(
    ("faults", "lost_count"),
    [
        ("shuffle:1:2,halt:2", 2),
        ("shuffle:1:2,shrink:2", 2),
        ("shuffle:1:2,shrunk:2", 2),
        ("shuffle:1:3,shuffle:2:3,shuffle:3:3", 3),  # several at once, and more than there are spares
        ("shuffle:5:2", 1),  # the spare
        ("shuffle:1:2,task-start:5", 2),  # the spare, once it has replaced a worker
    ],
)
def test_recovery_from_multiple_failures(faults, lost_count):
    result = run_scenario("mixed", "--spares", 1, ranks=6, faults=faults)
    assert result.lost == lost_count
    assert result.output == get_expected_output("mixed")


@pytest.mark.parametrize(
    "faults",
    [
        "relay-commands:1:1",
        "relay-commands:4:6",
        "relay-replies:1:9",
        "relay-replies:4:2,relay-commands:1:4",
        "relay-commands:1:3,relay-commands:2:3",
        "exchange-round:4",
        "shuffle:2,shrink:1",
    ],
)
def test_recovery_from_the_loss_of_inner_nodes_of_the_tree(faults):
    result = run_scenario("mixed", ranks=7, faults=faults, env=BINARY_TREE)
    assert result.lost == faults.count(",") + 1
    assert result.output == get_expected_output("mixed")


@pytest.mark.parametrize("faults", [None, "serve:5:3", "serve:9:9", "copy:1"])
def test_halos_and_large_reductions_use_no_collective_and_survive_a_kill(faults):
    # Rank 2 dies if it enters a collective exchange.
    result = run_scenario("halos", "--threads", 1, ranks=13, faults=faults or "exchange-sizes:2", env=BINARY_TREE)
    assert result.lost == (1 if faults else 0)
    assert result.output == get_expected_output("halos")
    harmonic_sum = sum(1 / i for i in range(1, 25))
    sums = [float.fromhex(line) for line in result.output[0].split()]
    assert sums == pytest.approx([harmonic_sum * 1.02**i for i in range(1, 9)], rel=1e-12)


def test_a_kill_during_shutdown_does_not_change_the_output():
    assert run_scenario("mixed", ranks=3, faults="stop:1").output == get_expected_output("mixed")


def test_recovery_with_tiny_messages_and_budget():
    env = {"REKINDLE_TEST_MESSAGE_BYTES": "1000"}
    result = run_scenario("mixed", "--memory", "4K", "--threads", 2, ranks=4, faults="exchange-round:2:40", env=env)
    assert result.lost == 1
    assert result.output == get_expected_output("mixed")


def test_surviving_partitions_are_not_recomputed():
    result = run_scenario("cached", "--spares", 1, ranks=6)
    assert sorted(partition for partition, _ in result.tasks[:8]) == list(range(8))
    # Partition p starts on worker 1 + p // 2, and workers 2 and 4 are killed.
    assert sorted(partition for partition, _ in result.tasks[8:]) == [2, 3, 6, 7]
    assert (result.rebuilt, result.output[0]) == (4, get_expected_output("single-job")[0] * 2)


def test_replicas_are_restored_after_a_loss():
    result = run_scenario("replicated", ranks=5)
    assert (result.lost, result.rebuilt, len(result.tasks)) == (2, 0, 8)
    assert result.output[0] == get_expected_output("single-job")[0] * 3


def test_a_long_loop_replays_a_bounded_number_of_iterations():
    result = run_scenario("long-loop", "2", ranks=5)
    assert result.lost == 1
    assert result.rebuilt <= 24
    assert len(result.tasks) == 8
    assert result.output == get_expected_output("long-loop")


def test_a_long_loop_survives_the_loss_of_both_replicas():
    result = run_scenario("long-loop", "13", ranks=5)
    assert len(result.tasks) > 8
    assert result.output == get_expected_output("long-loop")


@pytest.mark.parametrize("crash_mode", ["exit", "_exit", "abort", "segfault", "kill"])
def test_a_task_that_crashes_once_is_retried(crash_mode):
    result = run_scenario("single-job", f"{crash_mode}-once", ranks=3)
    assert result.lost == 1
    assert result.output == get_expected_output("single-job")


@pytest.mark.parametrize(("crash_mode", "death_count"), [("segfault", 2), ("exit", 2), ("kill", 3)])
def test_a_task_that_always_crashes_fails_the_job(crash_mode, death_count):
    # On 4 workers, partition 2 is the first of its range, so even the first death is attributed to it.
    result = run_scenario("single-job", crash_mode, ranks=5, status=None)
    assert result.status != 0
    assert result.output[0] == ""
    assert re.search(r"(killed two workers|3 workers were killed).*resilience.cpp:\d+, partition 2\)", result.err)
    assert Counter(partition for partition, _ in result.tasks)[2] == death_count


@pytest.mark.parametrize("step", ["task-start:{}", "task-end:{}:2"])
def test_three_unrelated_kills_in_one_stage_do_not_fail_the_job(step):
    faults = ",".join(step.format(rank) for rank in (1, 2, 3))  # each spare dies with the same tasks in its queue
    result = run_scenario("single-job", "--spares", 3, "--threads", 1, ranks=5, faults=faults)
    assert result.lost == 3
    assert result.output == get_expected_output("single-job")


def test_a_task_that_always_kills_its_worker_is_identified_among_queued_tasks():
    result = run_scenario("single-job", "kill", "--spares", 5, "--threads", 1, ranks=7, status=None)
    assert result.status != 0
    assert re.search(r"3 workers were killed.*of them: 2\).*partition 2\)", result.err)


def test_exit_in_a_task_fails_the_job_without_a_launcher():
    assert "it called exit" in run_scenario("single-job", "exit", status=1).err


@pytest.mark.parametrize("ranks", [None, 3])
def test_an_exception_reaches_the_driver_and_the_next_job_works(ranks):
    message, count = run_scenario("job-after-failure", "throw", ranks=ranks).output[0].splitlines()
    assert re.fullmatch(r"injected exception \(in map at resilience.cpp:\d+, partition 2\)", message)
    assert count == "1000"


def test_a_nondeterministic_function_is_an_error():
    result = run_scenario("cached", "nondeterminism", ranks=5, status=None)
    assert result.status != 0
    assert re.search(r"must be deterministic.*map at resilience.cpp:\d+, partition 2", result.err)
    assert len(result.output[0].splitlines()) == 1


@pytest.mark.parametrize("fault", ["task-start:2:3:stop", "exchange-round:2:3:stop"])
def test_a_frozen_worker_is_evicted(fault):
    result = run_scenario("mixed", "--worker-timeout", 2, ranks=4, faults=fault)
    assert "evicted rank 2" in result.err
    assert result.output == get_expected_output("mixed")


def test_a_long_task_does_not_trigger_the_worker_timeout():
    result = run_scenario("single-job", "slow", "--worker-timeout", 1.5, "--threads", 1, ranks=2)
    assert "lost=0" in result.err
    assert result.output == get_expected_output("single-job")


def test_idle_workers_steal_the_tasks_of_a_stalled_worker():
    result = run_scenario("mixed", "stall-once", "--speculation", "--threads", 1, ranks=3)
    assert result.lost == 0
    pids = {partition: [pid for p, pid in result.tasks if p == partition] for partition in range(8)}
    assert pids[2] == [pids[0][0], *pids[4]]  # run again by the other worker
    assert pids[3] == pids[4]  # which also stole the rest of the range
    assert result.output == get_expected_output("mixed")


def test_an_accumulator_counts_once_through_eviction_and_a_kill(tmp_path):
    (tmp_path / "lines").write_text("".join("bad\n" if i in (5, 500, 999) else "x" * 50 + "\n" for i in range(1000)))
    result = summarize_run(run("test-resilience", "bad-lines", tmp_path, "--memory", "1K", ranks=4), tmp_path)
    assert (result.lost, result.output[0]) == (1, "997 3\n")
    assert len(result.tasks) >= 9  # each bad line was evaluated at least three times


@pytest.mark.parametrize("task_number", [9, 12, 14])
def test_positions_indices_and_samples_survive_a_kill(task_number):
    result = run_scenario("positions", ranks=3, faults=f"task-end:2:{task_number}")
    assert result.lost == 1
    assert result.output == get_expected_output("positions")
    records = [line.split() for part in result.output[1] for line in part.splitlines()]
    assert sorted(int(value) for value, _ in records) == [int(index) for _, index in records] == list(range(100000))


def test_losing_every_worker_is_an_error():
    result = run_scenario("mixed", ranks=3, faults="shuffle:1:2,shuffle:2:2", status=None)
    assert result.status != 0
    assert "all workers are lost" in result.err


def test_without_ulfm_a_death_ends_the_job(tmp_path):
    job = Job("test-resilience", "single-job", tmp_path, "stall", ranks=3, ulfm=False)
    job.wait_until((tmp_path / "tasks").exists)
    job.kill(1)
    result = job.finish(30)
    assert result.status != 0
    assert result.out == ""
    assert result.err.count("live recovery is off") == 1
