"""Runs a program under rekindle-run, finds its ranks, and checks that nothing outlives it."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import AS_ROOT, BIN

TCP = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]


def wait_until(condition, timeout_s=60, interval_s=0.005):
    """Polls until `condition` returns a true value, and returns that value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition was still false after {timeout_s} s")
        time.sleep(interval_s)
    return value


def read_text_or_empty(path):
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def find_processes_by_environment(text):
    """The pids of the live processes whose environment contains `text`."""
    return [
        int(pid) for pid in os.listdir("/proc") if pid.isdigit() and text in read_text_or_empty(f"/proc/{pid}/environ")
    ]


@dataclass
class JobResult:
    status: int
    stdout: str
    stderr: str

    @property
    def restarts(self):
        return len(re.findall(r"^rekindle-run: .*; restart \d", self.stderr, re.MULTILINE))


class Job:
    """A running rekindle-run. Use it in a `with` block."""

    def __init__(self, *command, ranks=3, options=(), env=(), stdin=subprocess.DEVNULL, **popen_options):
        self.ranks = ranks
        self._directory = tempfile.TemporaryDirectory(prefix="rekindle-job-")
        self._out, self._err, self._state = (Path(self._directory.name, name) for name in ("out", "err", "state"))
        self._state.mkdir()
        self._marker = f"REKINDLE_TEST_JOB={self._directory.name}\0"
        self.shared_memory = set()
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [
                    str(argument)
                    for argument in (BIN / "rekindle-run", "--state-dir", self._state, "-n", ranks, *options, *command)
                ],
                env={**os.environ, **AS_ROOT, "REKINDLE_TEST_JOB": self._directory.name, **dict(env)},
                **{"stdin": stdin, "stdout": out, "stderr": err, **popen_options},
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.process.poll() is None:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        if error[0] is not None:
            for pid in self.list_processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            error[1].add_note(f"standard error:\n{self.read_stderr()[-4000:]}")
        self._directory.cleanup()

    def read_stdout(self):
        return self._out.read_text()

    def read_stderr(self):
        return self._err.read_text(errors="replace")

    def list_processes(self):
        return find_processes_by_environment(self._marker)

    def _list_reports(self):
        """The files that the current attempt's ranks have written, by name."""
        try:
            return {path.name: path for path in self._state.glob("*/*/*")}
        except FileNotFoundError:
            return {}

    def signal(self, pid, number):
        """Sends the signal `number` if `pid` is still one of the job's processes, and returns whether it did."""
        with contextlib.suppress(ProcessLookupError):
            if self._marker in read_text_or_empty(f"/proc/{pid}/environ"):
                os.kill(pid, number)
                return True
        return False

    def has_ended(self):
        return self.process.poll() is not None or "status" in self._list_reports()

    def wait_until_up(self):
        """The pids by rank, once MPI is up on all ranks; empty if the job ended first."""

        def read_pids():
            reports = self._list_reports()
            texts = [read_text_or_empty(reports.get(f"rank-{rank}", "")) for rank in range(self.ranks)]
            return [int(text) for text in texts] if all(texts) else None

        pids = wait_until(lambda: read_pids() or self.process.poll() is not None)
        if pids is True:
            return []
        self.shared_memory.update(re.findall(r"/dev/shm/\S+", read_text_or_empty(f"/proc/{pids[0]}/maps")))
        return pids

    def wait_until_spawned(self, rank):
        """A rank's pid as soon as it exists, which is before MPI is up."""
        assignment = f"\0OMPI_COMM_WORLD_RANK={rank}\0"
        return wait_until(
            lambda: [p for p in self.list_processes() if assignment in read_text_or_empty(f"/proc/{p}/environ")]
        )[0]

    def finish(self, timeout_s=60):
        status = self.process.wait(timeout_s)
        assert self.list_processes() == [], "processes outlived rekindle-run"
        assert [path for path in self.shared_memory if os.path.exists(path)] == [], (
            "shared-memory files were not removed"
        )
        assert list(self._state.iterdir()) == [], "the supervisor's files were not removed"
        return JobResult(status, self.read_stdout(), self.read_stderr())


def run_supervised(*command, **job_options):
    with Job(*command, **job_options) as job:
        return job.finish()
