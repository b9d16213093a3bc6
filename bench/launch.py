"""What the benchmark scripts share: their inputs, and running a program that prints one line of JSON."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
CORES = 2  # what the Spark peer's partition counts are tuned for
INPUT_FILES = {  # by data set of make_data.py
    "log": "app.log",
    "words": "words.txt",
    "records": "records.txt",
    "edges": "edges.txt",
    "points": "points.h5",
    "samples": "samples.h5",
}
Report = dict[str, Any]


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Add the common options to `parser`, and parse the command line."""
    parser.add_argument("--seed", type=int, default=1, help="of the input files (default: 1)")
    parser.add_argument("--scale", type=float, default=1.0, help="of the input files (default: 1, about 3 GB)")
    parser.add_argument("--data", type=Path, help="use the inputs in this directory instead of making them")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build", help="CMake's build directory")
    parser.add_argument("--scratch", type=Path, default=Path("/dev/shm"), help="RAM-backed directory for jobs' output")
    parser.add_argument("--mpirun", default="mpirun", help="Open MPI's launcher")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds allowed for each program")
    args = parser.parse_args()
    if not args.scale > 0 or args.seed < 0:
        parser.error("--scale must be positive and --seed not negative")
    if not (args.build / "bin" / "rekindle-bench").exists():
        parser.error(f"{args.build}/bin/rekindle-bench is missing; run make first")
    return args


def make_inputs(data_sets: Iterable[str], args: argparse.Namespace) -> Path:
    """Generate those of `data_sets` that are not yet complete, and return their directory."""
    directory: Path = args.data or args.build / "bench-data" / f"scale-{args.scale:g}-seed-{args.seed}"
    if args.data is None:
        for name in sorted(set(data_sets)):
            done = directory / f".{name}.done"
            if not done.exists():
                print(f"making {name} in {directory}", file=sys.stderr)
                options = ["--scale", str(args.scale), "--seed", str(args.seed), "--only", name]
                subprocess.run([sys.executable, BENCH / "make_data.py", directory, *options], check=True)
                done.touch()
    return directory


def load_into_page_cache(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass


def restrict_to_cores() -> None:
    """Child processes inherit the affinity."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])


def make_mpi_command(
    program: str, args: argparse.Namespace, *, has_driver: bool, worker_count: int = CORES
) -> list[str]:
    """The command that runs `program` on `worker_count` ranks. Rekindle's programs have a further one, the driver."""
    command = [args.mpirun, "--bind-to", "none", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,sm"]
    command += ["--output", ":raw", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]
    command += ["--with-ft", "ulfm", "-n", str(worker_count + 1)] if has_driver else ["-n", str(worker_count)]
    return [*command, str(args.build / "bin" / program)]


def run_program(command: list[str], args: argparse.Namespace, environment: dict[str, str] | None = None) -> Report:
    """Return the program's last line of JSON. Unless that has `peak_bytes`, the kernel's figure is added."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | (environment or {}))
    assert process.stdout is not None
    timer = threading.Timer(args.timeout, os.kill, (process.pid, signal.SIGTERM))
    timer.start()
    try:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    finally:
        timer.cancel()
    process.returncode = os.waitstatus_to_exitcode(status)
    lines = [line for line in output.splitlines() if line.startswith("{")]
    if process.returncode != 0 or not lines:
        raise RuntimeError(f"no result, and status {process.returncode}, from: {' '.join(command)}")
    report: Report = json.loads(lines[-1])
    report.setdefault("peak_bytes", usage.ru_maxrss * 1024)
    return report


def run_rekindle_workload(workload: str, data: Path, args: argparse.Namespace, *options: str) -> Report:
    with tempfile.TemporaryDirectory(prefix="rekindle-bench-", dir=args.scratch) as output_directory:
        command = make_mpi_command("rekindle-bench", args, has_driver=True)
        return run_program([*command, workload, str(data), output_directory, *options], args)
