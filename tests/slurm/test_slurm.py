"""The job scripts on a real three-node Slurm, a fresh one for each test."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from chaos.workloads import digest_outputs
from harness import AS_ROOT, BIN, ROOT
from supervised import find_processes_by_environment, read_text_or_empty, wait_until

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.timeout(300),
    pytest.mark.skipif(os.geteuid() != 0, reason="the test cluster needs root"),
    pytest.mark.skipif(not shutil.which("slurmctld"), reason="Slurm is not installed; `.ci/run slurm` installs it"),
]

ITERATION_COUNT = 30
# The driver stops itself after each attempt's third iteration, so that every fault is injected before the job ends.
PAUSE_VARIABLES = {"REKINDLE_CHECKPOINT_EVERY": 0, "REKINDLE_TEST_FAULTS": "checkpoint-committed:0:3:stop"}
FINAL_STATES = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")


class Cluster:
    def __init__(self, directory):
        self.directory = directory / "cluster"
        self.work_directory = directory / "work"
        self.results = self.work_directory / "results"
        self.results.mkdir(parents=True)
        self.environment = {
            **os.environ,
            **AS_ROOT,
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "PRTE_MCA_prte_if_include": "eth0",
            "OMPI_MCA_btl_tcp_if_include": "eth0",
            "REKINDLE_WORKER_TIMEOUT": "8",
        }
        self.marker = f"REKINDLE_TEST_JOB={self.work_directory}\0"

    def run_action(self, action, *arguments):
        command = [Path(__file__).parent / "test-cluster.sh", action, self.directory, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=self.work_directory, env=self.environment, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def run_on_head(self, *command):
        return self.run_action("run", "head", *command)

    def submit_job(self, script, *arguments, options=(), **variables):
        settings = [
            f"{name}={value}" for name, value in {"REKINDLE_TEST_JOB": self.work_directory, **variables}.items()
        ]
        self.run_on_head(
            "env", *settings, "sbatch", "-o", "out", "-e", "err", *options, ROOT / "jobs" / script, *arguments
        )

    def get_job_field(self, field):
        return re.search(rf"\b{field}=(\S+)", self.run_on_head("scontrol", "show", "job", 1))[1]

    def read_log(self):
        return read_text_or_empty(self.work_directory / "err")

    def find_paused_drivers(self):
        """Maps the pid of each stopped driver to whether SIGUSR1 is pending for it."""
        drivers = {}
        for pid in find_processes_by_environment(self.marker):
            status = read_text_or_empty(f"/proc/{pid}/status")
            if "Name:\trekindle\n" in status and "State:\tT" in status:
                drivers[pid] = bool(int(re.search(r"ShdPnd:\t(\w+)", status)[1], 16) >> (signal.SIGUSR1 - 1) & 1)
        return drivers

    def get_pid(self, rank):
        return int(next(self.work_directory.glob(f"rekindle-1/*/*/rank-{rank}")).read_text())

    def wait_for_end(self, pause_until_warned=False):
        def get_final_state():
            for pid, is_warned in self.find_paused_drivers().items():
                if is_warned or not pause_until_warned:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGCONT)
            # Never shorten the hold on a requeued job: Slurm fails one that starts in the second it was stopped.
            return (state := self.get_job_field("JobState")) in FINAL_STATES and state

        return wait_until(get_final_state, timeout_s=200, interval_s=0.5)

    def expect_success(self, workload):
        """Checks that the job printed the result of a local run exactly once, and returns its recovery metrics."""
        assert self.wait_for_end() == "COMPLETED"
        output = json.loads((self.work_directory / "out").read_text())
        assert (output["result"], digest_outputs(self.results)) == workload.expected
        assert sorted(path.name for path in self.work_directory.iterdir()) == ["err", "out", "results"]
        return output["recovery"]

    def expect_cleanup(self):
        wait_until(lambda: not find_processes_by_environment(self.marker), timeout_s=15, interval_s=0.2)
        assert list(self.directory.glob("shm/*/*segment*")) == []


class Workload:
    def __init__(self, directory, app, *arguments):
        self.arguments = [*map(str, arguments), "--partitions", "8", "--json"]
        (directory / "results").mkdir()
        local = subprocess.run([BIN / "rekindle", app, *self.arguments], cwd=directory, capture_output=True, check=True)
        self.expected = (json.loads(local.stdout)["result"], digest_outputs(directory / "results"))


@pytest.fixture(scope="module")
def kmeans(tmp_path_factory):
    directory = tmp_path_factory.mktemp("kmeans")
    with h5py.File(directory / "points.h5", "w") as file:
        file["points"] = np.random.default_rng(1).normal(size=(4000, 4))
    table = f"{directory}/points.h5:/points"
    return Workload(
        directory, "kmeans", "--input", table, "--k", 9, "--iterations", ITERATION_COUNT, "--output", "results/k.h5"
    )


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("c"))  # short, as Slurm keeps sockets there
    cluster.run_action("up", 3)
    yield cluster
    print(cluster.read_log()[-6000:])
    cluster.run_action("down")


@pytest.fixture
def running_cluster(cluster, kmeans):
    """A cluster in the middle of k-means on two nodes: ranks 0 to 2 on n1, ranks 3 and 4 on n2."""
    cluster.submit_job("kmeans.sbatch", *kmeans.arguments, **PAUSE_VARIABLES)
    wait_until(cluster.find_paused_drivers, interval_s=0.2)
    assert "SLURMD_NODENAME=n2\0" in read_text_or_empty(f"/proc/{cluster.get_pid(3)}/environ")
    return cluster


def test_clean_run(running_cluster, kmeans):
    assert running_cluster.expect_success(kmeans)["ranks_lost"] == 0
    assert running_cluster.get_job_field("Restarts") == "0"
    running_cluster.expect_cleanup()


@pytest.mark.parametrize("app", ["pagerank", "wordcount"])
def test_pagerank_and_wordcount_scripts(cluster, tmp_path, app):
    np.savetxt(tmp_path / "pairs.txt", np.random.default_rng(1).integers(500, size=(3000, 2)), fmt="%d")
    workload = Workload(tmp_path, app, "--input", tmp_path / "pairs.txt", "--output", "results/out")
    cluster.submit_job(f"{app}.sbatch", *workload.arguments, options=["--nodes=3"])
    assert cluster.expect_success(workload)["ranks_lost"] == 0


def test_ranks_threads_and_scratch_come_from_the_allocation(cluster):
    allocation = ["--nodes=3", "--ntasks-per-node=1", "--cpus-per-task=2"]
    cluster.submit_job("template.sbatch", "rekindle", "doctor", "--json", options=allocation)
    assert cluster.wait_for_end() == "COMPLETED"
    result = json.loads((cluster.work_directory / "out").read_text())["result"]
    assert result["recovery"] is True
    workers = [(worker["rank"], worker["host"], worker["threads"], worker["scratch"]) for worker in result["workers"]]
    assert workers == [(1, "n1", 2, "/dev/shm"), (2, "n2", 2, "/dev/shm"), (3, "n3", 2, "/dev/shm")]


@pytest.mark.parametrize("killed_ranks", [[3], [3, 4]], ids=["one", "all of a node"])
def test_killed_remote_ranks_are_recovered_and_cleaned_up(running_cluster, kmeans, killed_ranks):
    for pid in [running_cluster.get_pid(rank) for rank in killed_ranks]:
        os.kill(pid, signal.SIGKILL)
    assert running_cluster.expect_success(kmeans)["ranks_lost"] == len(killed_ranks)
    assert running_cluster.get_job_field("Restarts") == "0" and "; restart" not in running_cluster.read_log()
    running_cluster.expect_cleanup()


def test_a_killed_driver_is_restarted_in_the_same_allocation(running_cluster, kmeans):
    os.kill(running_cluster.get_pid(0), signal.SIGKILL)
    assert running_cluster.expect_success(kmeans)["resumed_from_round"] > 0
    assert running_cluster.get_job_field("Restarts") == "0"
    running_cluster.expect_cleanup()


@pytest.mark.parametrize("fault, node", [("crash", "n2"), ("crash", "n1"), ("unplug", "n2")])
def test_a_lost_node_causes_a_requeue(running_cluster, kmeans, fault, node):
    running_cluster.run_action(fault, node)
    assert running_cluster.expect_success(kmeans)["resumed_from_round"] > 0
    assert int(running_cluster.get_job_field("Restarts")) >= 1


def test_the_time_limit_signal_checkpoints_and_requeues(running_cluster, kmeans):
    running_cluster.run_on_head("scancel", "--batch", "--signal=USR1", 1)
    wait_until(lambda: any(running_cluster.find_paused_drivers().values()), interval_s=0.2)
    assert running_cluster.expect_success(kmeans)["resumed_from_round"] == 4
    assert running_cluster.get_job_field("Restarts") == "1"


def test_slurm_sends_the_time_limit_signal_and_requeues_are_bounded(cluster, kmeans):
    variables = {**PAUSE_VARIABLES, "REKINDLE_MAX_REQUEUES": 1, "REKINDLE_WORKER_TIMEOUT": 0}
    cluster.submit_job("kmeans.sbatch", *kmeans.arguments, options=["--time=1"], **variables)
    assert cluster.wait_for_end(pause_until_warned=True) == "FAILED"
    assert cluster.get_job_field("Restarts") == "1"
    assert cluster.read_log().count("the time limit is near") == 2 and "already requeued 1 times" in cluster.read_log()
    assert list(cluster.work_directory.glob("rekindle-1/*/round-*"))


def test_an_iteration_that_exceeds_the_time_limit_falls_back_to_the_last_checkpoint(cluster, kmeans):
    cluster.submit_job("kmeans.sbatch", *kmeans.arguments, **PAUSE_VARIABLES, REKINDLE_WORKER_TIMEOUT=0)
    wait_until(cluster.find_paused_drivers, interval_s=0.2)
    # --time has a resolution of one minute, but EndTime of one second. The script stops waiting 10 s before it.
    cluster.run_on_head("scontrol", "update", "job", 1, "EndTime=now+14")
    cluster.run_on_head("scancel", "--batch", "--signal=USR1", 1)
    wait_until(lambda: "requeue 1" in cluster.read_log(), timeout_s=90, interval_s=0.5)
    cluster.run_on_head(
        "scontrol", "update", "job", 1, "TimeLimit=10"
    )  # or the second run is is_warned while it starts
    assert cluster.expect_success(kmeans)["resumed_from_round"] >= 3


def test_scancel_ends_the_job_without_a_requeue(running_cluster):
    running_cluster.run_on_head("scancel", 1)
    assert running_cluster.wait_for_end(pause_until_warned=True) == "CANCELLED"
    running_cluster.expect_cleanup()
    assert (running_cluster.get_job_field("JobState"), running_cluster.get_job_field("Restarts")) == ("CANCELLED", "0")
    assert list(running_cluster.results.iterdir()) == []


def test_invalid_input_fails_without_a_requeue(cluster):
    cluster.submit_job("wordcount.sbatch", "--input", "absent.txt")
    assert cluster.wait_for_end() == "FAILED"
    assert (cluster.get_job_field("ExitCode"), cluster.get_job_field("Restarts")) == ("2:0", "0")
    assert cluster.read_log().count("absent.txt") == 1


def submit_srun(cluster, kmeans, **variables):
    (cluster.work_directory / "srun.sh").write_text('#!/bin/sh\nexec srun --mpi=pmix rekindle kmeans "$@"\n')
    options = ["--nodes=2", "--ntasks=4"]
    cluster.submit_job(cluster.work_directory / "srun.sh", *kmeans.arguments, options=options, **variables)


def test_srun_runs_without_recovery_and_warns_once(cluster, kmeans):
    submit_srun(cluster, kmeans)
    assert cluster.wait_for_end() == "COMPLETED"
    assert (
        json.loads((cluster.work_directory / "out").read_text())["result"],
        digest_outputs(cluster.results),
    ) == kmeans.expected
    assert cluster.read_log().count("recovery is off") == 1


def test_srun_fails_on_a_lost_rank(cluster, kmeans):
    submit_srun(cluster, kmeans, REKINDLE_TEST_FAULTS="task-start:3:10")
    assert cluster.wait_for_end() == "FAILED"
    assert (cluster.work_directory / "out").read_text() == "" and not (cluster.results / "k.h5").exists()
