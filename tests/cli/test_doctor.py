"""`rekindle doctor` under valid and misconfigured launches."""

import json
import os
import subprocess

import pytest
from harness import AS_ROOT, BIN, MPIRUN, run

DOCTOR = [BIN / "rekindle", "doctor"]


def run_doctor(*options, **settings):
    return json.loads(run("rekindle", "doctor", "--json", *options, **settings).out)["result"]


def run_command(*command):
    return subprocess.run(command, env={**os.environ, **AS_ROOT}, capture_output=True, text=True, timeout=60)


def test_reports_worker_quotas_and_tests_recovery(tmp_path):
    actual = run_doctor("--spares", 1, "--threads", 1, "--memory", "64M", "--scratch", tmp_path, ranks=4)
    assert actual["mpi"].startswith("Open MPI v5") and actual["recovery"] and actual["recovery_tested"]
    workers = [(w["rank"], w["spare"], w["threads"], w["budget_bytes"], w["scratch"]) for w in actual["workers"]]
    assert workers == [(rank, rank == 3, 1, 64 << 20, str(tmp_path)) for rank in (1, 2, 3)]
    assert actual["problems"] == [] and list(tmp_path.iterdir()) == []


def test_recommends_ulfm_if_recovery_is_off():
    actual = run_doctor(ranks=3, ulfm=False)
    assert not actual["recovery"] and "--with-ft ulfm" in str(actual["advice"])


def test_detects_a_launcher_that_aborts_despite_mpi_fault_tolerance():
    process = run_command(*MPIRUN, "--mca", "mpi_ft_enable", "1", "-n", "3", *DOCTOR)
    assert process.returncode != 0 and "If the job ends here" in process.stderr


@pytest.mark.skipif(os.cpu_count() < 2, reason="binding to the only core loses nothing")
def test_detects_core_binding():
    core = str(min(os.sched_getaffinity(0)))
    assert "is bound to 1 of its" in run_command("taskset", "--cpu-list", core, *DOCTOR).stdout


def test_detects_oversubscribed_cores_and_memory():
    advice = str(run_doctor("--threads", os.cpu_count() + 1, "--memory", "1000T")["advice"])
    assert "lower --threads" in advice and "Lower --memory" in advice


@pytest.mark.parametrize("option", ["--scratch", "--checkpoint-dir"])
def test_an_unusable_directory_is_a_problem(tmp_path, option):
    (tmp_path / "file").touch()
    (problem,) = run_doctor(option, tmp_path / "file", status=1)["problems"]
    assert option in problem and str(tmp_path / "file") in problem
