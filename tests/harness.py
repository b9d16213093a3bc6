"""Launches the built programs, directly or under mpirun, always with a timeout."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("REKINDLE_BIN", ROOT / "build" / "bin"))
MPIRUN = ["mpirun", "--bind-to", "none", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,sm"]
MPIRUN += ["--output", ":raw"]  # otherwise mpirun can move an unterminated line to the other stream
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def get_real_data_file(name):
    """Returns the path of a public data file that is stored beside the checkout. Skips the test if it is absent."""
    path = ROOT.parent / "shared" / "real" / name
    if not path.exists():
        pytest.skip(f"{name} is not in ../shared/real")
    return path


@dataclass
class Result:
    status: int
    out: str
    err: str


class Job:
    """Runs `program` from build/bin on `ranks` processes, or without a launcher if `ranks` is None.

    `faults` is the value of REKINDLE_TEST_FAULTS, such as "exchange-round:2".
    """

    def __init__(self, program, *args, ranks=None, ulfm=True, faults=None, env=None, cwd=None):
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="rekindle-test-")
        self._directory = Path(self._temporary_directory.name)
        environment = {**os.environ, **AS_ROOT, "REKINDLE_PID_DIR": str(self._directory), **(env or {})}
        environment.setdefault("UCX_MEM_EVENTS", "n")  # UCX is not used, and its hooks take 0.4 s to install
        if faults:
            environment["REKINDLE_TEST_FAULTS"] = faults
        if faults and re.search("exchange-|shrink|shrunk|halt", faults):
            # These steps belong to collectives, which a small shuffle skips if the previous iteration was quick.
            environment["REKINDLE_TEST_SEND_AHEAD"] = "0"
        # A killed rank does not remove its shared-memory file, so that file belongs in the temporary directory.
        environment.setdefault("OMPI_MCA_btl_sm_backing_directory", str(self._directory))
        launcher = [*MPIRUN, *(["--with-ft", "ulfm"] if ulfm else []), "-n", str(ranks)] if ranks else []
        command = [*launcher, str(BIN / program), *map(str, args)]
        with open(self._directory / "out", "wb") as out, open(self._directory / "err", "wb") as err:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=environment, cwd=cwd
            )

    def read_output(self, stream):
        """Returns what the job has written so far to `stream`, which is "out" or "err"."""
        return (self._directory / stream).read_text(errors="replace")

    def wait_until(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline or (self.process.poll() is not None and not condition()):
                self.stop()
                raise AssertionError(
                    f"the job exited or exceeded timeout={timeout} s first:\n{self.read_output('err')}"
                )
            time.sleep(0.002)

    def get_pid(self, rank):
        """Returns the process id of `rank`, waiting until it has started."""
        path = self._directory / f"rank-{rank}"
        self.wait_until(path.exists)
        return int(path.read_text())

    def kill(self, rank, signal_number=signal.SIGKILL):
        os.kill(self.get_pid(rank), signal_number)

    def stop(self):
        for path in self._directory.glob("rank-*[0-9]"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(path.read_text()), signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def finish(self, timeout=120):
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.stop()
            output = f"{self.read_output('out')}\n{self.read_output('err')}"
            raise AssertionError(f"the job exceeded timeout={timeout} s:\n{output}") from None
        with self._temporary_directory:
            return Result(self.process.returncode, self.read_output("out"), self.read_output("err"))


def run(program, *args, status=0, timeout=120, **options):
    """Runs a `Job` to completion and checks its exit status, unless `status` is None."""
    result = Job(program, *args, **options).finish(timeout)
    assert status is None or result.status == status, f"status {result.status}\n{result.out}\n{result.err}"
    return result
