"""Child processes and staged output do not outlive the process that created them."""

import fcntl
import os
import signal
import subprocess

import pytest
from harness import BIN, Job, run
from supervised import Job as SupervisedJob
from supervised import read_text_or_empty, wait_until

# The first attempt locks a file, and leaves processes that hold the lock in the foreground, in the background and in
# another session. The second attempt records whether any of them is still running.
MODEL = """#!/bin/sh
PATH=/usr/bin:/bin
exec 9> lock
if mkdir first-attempt 2> /dev/null; then
  flock 9
  sleep 60 &
  (setsid sleep 60 &)
  env -i sleep 60 &
  echo $PPID > started
  sleep 60
else
  if flock --nonblock 9; then echo exclusive; else echo concurrent; fi > second-attempt
fi
"""


def write_model(directory, text=MODEL):
    (directory / "model").write_text(text)
    (directory / "model").chmod(0o755)


def is_locked(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def find_model_rank_pid(directory, rank_pids):
    """The pid of the rank that the first attempt descends from, once that attempt is running."""
    pid = int(wait_until(lambda: read_text_or_empty(directory / "started")))
    while pid not in rank_pids:
        pid = int(read_text_or_empty(f"/proc/{pid}/stat").rpartition(") ")[2].split()[1])
    return pid


@pytest.mark.parametrize(
    ("method", "signal_number"),
    [
        ("pipe", signal.SIGKILL),
        ("pipe", signal.SIGSTOP),
        ("system", signal.SIGSEGV),
        ("popen", signal.SIGKILL),
        ("fork", signal.SIGKILL),
        ("spawn", signal.SIGKILL),
    ],
)
def test_children_of_a_dead_worker_end_before_the_second_attempt(tmp_path, method, signal_number):
    # A process that has left the worker's process tree and group, and has neither marker, cannot be attributed.
    write_model(tmp_path, MODEL.replace("(setsid sleep 60 &)", "") if method == "spawn" else MODEL)
    timeout = 3 if signal_number == signal.SIGSTOP else 30
    job = Job("test-lifecycle", "child", method, "--worker-timeout", timeout, ranks=3, cwd=tmp_path)
    os.kill(find_model_rank_pid(tmp_path, [job.get_pid(1), job.get_pid(2)]), signal_number)
    assert job.finish(60).status == 0
    assert (tmp_path / "second-attempt").read_text() == "exclusive\n"


def test_children_of_a_dead_worker_end_under_the_supervisor(tmp_path):
    write_model(tmp_path)
    with SupervisedJob(BIN / "test-lifecycle", "child", "pipe", cwd=tmp_path) as job:
        os.kill(find_model_rank_pid(tmp_path, job.wait_until_up()), signal.SIGKILL)
        result = job.finish()
    assert (result.status, result.restarts) == (0, 0)
    assert (tmp_path / "second-attempt").read_text() == "exclusive\n"


@pytest.mark.parametrize("method", ["pipe", "system", "fork"])
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_children_end_with_a_one_process_run(tmp_path, method, signal_number):
    write_model(tmp_path)
    job = Job("test-lifecycle", "child", method, cwd=tmp_path)
    job.wait_until((tmp_path / "started").exists)
    job.kill(0, signal_number)
    assert job.finish(30).status == -signal_number
    wait_until(lambda: not is_locked(tmp_path / "lock"), timeout_s=20)


def test_a_failed_pipe_command_leaves_no_background_process(tmp_path):
    write_model(tmp_path, "#!/bin/sh\nexec 9> lock\nflock 9\nsleep 60 > /dev/null &\nexit 3\n")
    assert "status 3" in run("test-lifecycle", "child", "pipe", status=1, cwd=tmp_path).err
    wait_until(lambda: not is_locked(tmp_path / "lock"), timeout_s=20)


def test_a_pipe_command_inherits_no_descriptor_or_signal_setting(tmp_path):
    def change_process_state():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.close(0)

    # `cat` fails if the command's standard input is closed, like the worker's.
    write_model(tmp_path, "#!/bin/sh\nset -e\ncat > input\nls -l /proc/self/fd > descriptors\ncp /proc/self/status .\n")
    with (tmp_path / "inherited-file").open("w") as file:
        command = [BIN / "test-lifecycle", "child", "pipe"]
        subprocess.run(command, cwd=tmp_path, pass_fds=[file.fileno()], preexec_fn=change_process_state, check=True)
    descriptors = (tmp_path / "descriptors").read_text()
    status = dict(line.split(":", 1) for line in (tmp_path / "status").read_text().splitlines())
    assert (tmp_path / "input").read_text() == "0\n"
    assert "inherited-file" not in descriptors and "rekindle-watchdog" in descriptors
    assert int(status["SigBlk"], 16) == 0 and not int(status["SigIgn"], 16) >> (signal.SIGHUP - 1) & 1
    assert int(status["NSpgid"].split()[-1]) != os.getpgrp()


def test_a_background_process_of_the_driver_outlives_a_normal_end(tmp_path):
    write_model(tmp_path, "#!/bin/sh\n(sleep 1; touch survived) &\n")
    run("test-lifecycle", "child", "driver", cwd=tmp_path)
    wait_until((tmp_path / "survived").exists, timeout_s=20)


def start_staging(directory, output_format, **options):
    job = Job("test-lifecycle", "staging", output_format, cwd=directory, **options)
    job.wait_until(lambda: (directory / "blocked").exists() and any(directory.glob("output/.rekindle-*/*")))
    return job


@pytest.mark.parametrize("output_format", ["text", "object", "hdf5"])
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_removes_staged_output_before_the_process_ends(tmp_path, output_format, signal_number):
    # A test runner in the background may have inherited SIG_IGN, which the job would keep.
    previous_handler = signal.signal(signal_number, signal.SIG_DFL)
    try:
        job = start_staging(tmp_path, output_format)
    finally:
        signal.signal(signal_number, previous_handler)
    job.kill(0, signal_number)
    job.process.wait(30)
    assert list((tmp_path / "output").iterdir()) == []
    assert job.finish().status == -signal_number


def test_sigkill_removes_staged_output(tmp_path):
    job = start_staging(tmp_path, "text")
    job.kill(0)
    assert job.finish(30).status == -signal.SIGKILL
    wait_until(lambda: not any((tmp_path / "output").iterdir()), timeout_s=20)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_to_mpirun_removes_staged_output(tmp_path, signal_number):
    job = start_staging(tmp_path, "text", ranks=3)
    job.process.send_signal(signal_number)
    job.finish(30)
    wait_until(lambda: not any((tmp_path / "output").iterdir()), timeout_s=20)
