"""When user code may run twice at once, how often recovery evaluates it, and how much the driver retains."""

from collections import Counter

import pytest
from harness import run


@pytest.fixture
def run_scenario(tmp_path):
    """Returns a function that runs a scenario on two workers, and returns its output and the lines of its log."""

    def run_with_log(name, variant, *options, ranks=3, env=None):
        log_path = tmp_path / "log"
        log_path.touch()
        result = run("test-scheduling", name, log_path, variant, "--threads", 1, *options, ranks=ranks, env=env)
        return result.out, log_path.read_text().splitlines()

    return run_with_log


@pytest.mark.parametrize(("variant", "options"), [("default", []), ("foreach", ["--speculation"])])
def test_a_queued_task_is_stolen_and_a_running_task_is_not_speculated(run_scenario, variant, options):
    _, log = run_scenario("slow-task", variant, *options)
    assert sorted(log) == [f"{event} {partition}" for event in ("end", "start") for partition in range(4)]
    assert log.index("end 3") < log.index("end 2")


@pytest.mark.parametrize(("variant", "options"), [("option", ["--speculation"]), ("operator", []), ("context", [])])
def test_a_running_task_is_speculated_on_request(run_scenario, variant, options):
    output, log = run_scenario("slow-task", variant, *options)
    assert output == "6\n"
    assert [line for line in log if line.endswith("2")][:3] == ["start 2", "start 2", "end 2"]


@pytest.mark.parametrize("variant", ["throw", "cancel"])
def test_a_retried_job_waits_for_the_tasks_of_the_first(run_scenario, variant):
    assert run_scenario("retry", variant) == ("1\n", ["start", "job ended", "end", "start", "end"])


def test_a_pipe_with_two_readers_runs_its_command_once(run_scenario):
    assert run_scenario("pipe-twice", "-", ranks=None) == ("2\n", ["start"])


@pytest.mark.parametrize(
    ("variant", "options", "max_evaluations"),
    [
        ("unpersist", [], 1),
        ("unpersist", ["--memory", "1K"], 1),
        ("shuffle", [], 1),
        ("dropped-handles", [], 1),
        ("never-persisted", [], 4),
    ],
)
def test_recovery_evaluates_each_iteration_a_bounded_number_of_times(run_scenario, variant, options, max_evaluations):
    output, log = run_scenario("diamond-loop", variant, *options)
    assert int(output) == (1 + 2 + 3 + 4) * 2**11
    evaluations_by_iteration = Counter(log[log.index("killed") + 1 :])
    assert evaluations_by_iteration["10"] > 0
    assert max(evaluations_by_iteration.values()) <= 4 * max_evaluations


@pytest.mark.parametrize("variant", ["parallelize", "broadcast", "bound-argument", "replicated"])
def test_lineage_memory_is_bounded_and_recovery_still_succeeds(run_scenario, variant):
    output, _ = run_scenario("growing-loop", variant, env={"REKINDLE_TEST_LINEAGE_BYTES": str(16 << 20)})
    *growth_megabytes, total = map(int, output.split())
    assert max(growth_megabytes) < 80  # the loop creates 200 MB of lineage
    assert total == 0 + 1 + 2 + 3 + 4 * 200
