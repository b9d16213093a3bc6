"""Runs k-means twice under mpirun, kills a worker in the second run, and compares the results bit for bit."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np

REKINDLE = Path(__file__).resolve().parents[1] / "build" / "bin" / "rekindle"
POINTS, DIMENSIONS, CLUSTERS, ITERATIONS = 1_000_000, 16, 32, 100
MPIRUN = "mpirun --with-ft ulfm --bind-to none --oversubscribe --mca pml ob1 --mca btl self,sm".split()
MPIRUN += ["--output", ":raw", "-n", "4"]


def make_points(path: Path) -> None:
    random = np.random.default_rng(1)
    centers = random.normal(size=(CLUSTERS, DIMENSIONS))
    with h5py.File(path, "w") as file:
        file["points"] = centers[random.integers(CLUSTERS, size=POINTS)] + random.normal(size=(POINTS, DIMENSIONS))


def run_kmeans(directory: Path, kill_after_s: float | None = None) -> Any:
    """Runs the job, and kills rank 1 this long after it has started."""
    pids = Path(tempfile.mkdtemp(dir=directory))
    arguments = (
        f"kmeans --input points.h5:/points --k {CLUSTERS} --init first --iterations {ITERATIONS} --spares 1 --json"
    )
    launcher = MPIRUN + (["--allow-run-as-root"] if os.geteuid() == 0 else [])
    print("$", *launcher, "rekindle", arguments, flush=True)
    with subprocess.Popen(
        [*launcher, REKINDLE, *arguments.split()],
        cwd=directory,
        env={**os.environ, "REKINDLE_PID_DIR": str(pids), "REKINDLE_QUIET": "1", "UCX_MEM_EVENTS": "n"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as job:
        if kill_after_s is not None:
            while job.poll() is None and not (pids / "rank-1").exists():
                time.sleep(0.01)
            time.sleep(kill_after_s)
            if job.poll() is None:
                worker = int((pids / "rank-1").read_text())
                print(f"\n$ kill -9 {worker}    # rank 1, a worker", flush=True)
                os.kill(worker, signal.SIGKILL)
        output, _ = job.communicate()
    if job.returncode != 0 or not output:
        sys.exit("The job failed.")
    return json.loads(output)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="rekindle-demo-") as name:
        directory = Path(name)
        print(f"== Making {POINTS:,} points in {DIMENSIONS} dimensions", flush=True)
        make_points(directory / "points.h5")
        print("\n== A clean run: one driver, two workers and a spare", flush=True)
        clean = run_kmeans(directory)
        print("\n== The same job, with a worker killed part-way", flush=True)
        with_failure = run_kmeans(directory, kill_after_s=clean["seconds"]["total"] / 3)

    print(f"\n{'':12} {'seconds':>8} {'ranks lost':>11} {'spares used':>12} {'partitions rebuilt':>19}  inertia")
    for title, run in (("clean run", clean), ("with a kill", with_failure)):
        recovery = run["recovery"]
        print(
            f"{title:12} {run['seconds']['total']:8.2f} {recovery['ranks_lost']:11} {recovery['spares_used']:12}"
            f" {recovery['partitions_rebuilt']:19}  {run['result']['inertia']!r}"
        )
    if with_failure["recovery"]["ranks_lost"] != 1:
        sys.exit("\nThe job ended before the kill took effect. Run the demo again.")
    if with_failure["result"] != clean["result"]:
        sys.exit("\nThe results DIFFER.")
    print(f"\nThe results are identical: all {CLUSTERS} centers, their sizes and the inertia, bit for bit.")


if __name__ == "__main__":
    main()
