#!/usr/bin/env python3
"""Time each command of the rekindle program on tiny, default and tenfold inputs, and print a table of seconds.

DATA holds what make_data.py wrote, which is the default input. A tenfold input is ten links to each of its files,
except for cg's matrix, which this script writes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from launch import BENCH
from make_data import format_decimal, render_rows, split_into_chunks
from results import format_table, format_target

MAX_TENFOLD_RATIO = 13
TINY_SCALE = 0.0005  # 1,000 rows of a table
COMMANDS = {
    "grep": "--input {d}/*app.log --pattern ERROR --pattern HDFS",
    "wordcount": "--input {d}/*words.txt --output {out}",
    "sort": "--input {d}/*records.txt --output {out}",
    "pagerank": "--input {d}/*edges.txt --iterations 10",
    "kmeans": "--input {d}/*points.h5:/points --k 32 --init first --iterations 20",
    "logreg": "--features {d}/*samples.h5:/features --labels {d}/*samples.h5:/labels --iterations 10",
    "pca": "--input {d}/*points.h5:/points --components 4",
    "stats": "--input {d}/*points.h5:/points",
    "cg": "--matrix {d}/chain.mtx --iterations 50",
}


def write_matrix(path: Path, rows: int) -> None:
    """The Laplacian of a chain."""
    numbers = format_decimal(np.arange(1, rows + 1))
    with open(path, "wb") as file:
        file.write(f"%%MatrixMarket matrix coordinate real symmetric\n{rows} {rows} {2 * rows - 1}\n1 1 2\n".encode())
        start = 1
        for count in split_into_chunks(rows - 1):
            row, previous = numbers[start : start + count], numbers[start - 1 : start + count - 1]
            file.write(render_rows(count, row, " ", previous, " -1\n", row, " ", row, " 2\n"))
            start += count


def prepare_inputs(work_directory: Path, args: argparse.Namespace) -> None:
    if not args.tenfold_only:
        subprocess.run(
            [sys.executable, BENCH / "make_data.py", work_directory / "tiny", "--scale", str(TINY_SCALE)], check=True
        )
        write_matrix(work_directory / "tiny" / "chain.mtx", 1000)
    for name, copies in (("default", 1), ("tenfold", 10)):
        (work_directory / name).mkdir()
        if "cg" in args.commands:
            write_matrix(work_directory / name / "chain.mtx", copies * args.matrix_rows)
        for file in args.data.resolve().iterdir():
            for copy in range(copies):
                (work_directory / name / f"{copy}-{file.name}").symlink_to(file)


def measure_seconds(
    launcher: list[str], program: Path, command: str, inputs: Path, *options: str, includes_startup: bool = False
) -> float:
    """The job's own time, or that of the whole process."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        arguments = [argument.format(d=inputs, out=f"{directory}/out") for argument in COMMANDS[command].split()]
        start = time.perf_counter()
        output = subprocess.check_output([*launcher, program, command, *arguments, *options, "--json", "--quiet"])
        return time.perf_counter() - start if includes_startup else float(json.loads(output)["seconds"]["total"])


def measure_command(command: str, work_directory: Path, args: argparse.Namespace) -> list[str]:
    """Return the command's row of the table."""
    program = args.programs / "rekindle"

    def measure_best(launcher: list[str], inputs: str, *options: str) -> float:
        return min(measure_seconds(launcher, program, command, work_directory / inputs, *options) for _ in range(2))

    times = []
    if not args.tenfold_only:
        tiny_job = (program, command, work_directory / "tiny")
        times.append(min(measure_seconds([], *tiny_job, includes_startup=True) for _ in range(5)))
        times += [measure_best([], "default", "--threads", thread_count) for thread_count in ("1", "2")]
    two_workers = [os.fspath(args.programs / "rekindle-run"), "-n", "3"]
    times += [measure_best(two_workers, inputs) for inputs in ("default", "tenfold")]
    ratio = times[-1] / times[-2]
    print(f"{command}: ten times the input takes {ratio:.1f} times as long", file=sys.stderr)
    limit = format_target(MAX_TENFOLD_RATIO, ratio <= MAX_TENFOLD_RATIO)
    return [f"`{command}`", *(f"{seconds:.3g}" for seconds in times), f"{ratio:.1f}", limit]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS), help="default: all")
    parser.add_argument("--tenfold-only", action="store_true", help="skip the runs without a launcher")
    parser.add_argument("--matrix-rows", type=int, default=1_000_000, help="of cg's default input (default: 1000000)")
    parser.add_argument("--programs", type=Path, default=BENCH.parent / "build" / "bin")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        prepare_inputs(Path(directory), args)
        rows = [measure_command(command, Path(directory), args) for command in args.commands]
    single_process = [] if args.tenfold_only else ["Tiny, whole process", "1 thread", "2 threads"]
    header = ["Command", *single_process, "2 workers", "Tenfold, 2 workers", "Times as long", "Limit"]
    print(format_table(header, rows), end="")


if __name__ == "__main__":
    main()
