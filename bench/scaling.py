#!/usr/bin/env python3
"""Measure the engine's overheads on 2 workers, and print a table for each.

partitions  k-means, word count and PageRank at 8 to 2,048 partitions
aggregate   the driver's CPU time in a reduction of large states, at 4 and 400 partitions
stencil     a heat stencil in plain RDD operations, beside the same in plain MPI
traffic     the driver's messages on 4 to 64 real ranks, beside those in the simulation

Build the CMake target scaling-benchmarks first. Exits with 1 if a digest differs or a run fails.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import launch
from launch import CORES, Report
from results import format_duration, format_table, format_target

PARTITION_COUNTS = (8, 64, 512, 2048)
# By workload: its data set, and the limit on the ratio of the times at the last and the first partition count.
PARTITION_WORKLOADS = {"kmeans": ("points", 1.2), "wordcount": ("words", 1.5), "pagerank": ("edges", 2)}
AGGREGATE_PARTITION_COUNTS = (4, 400)
AGGREGATE_STATE_DOUBLES = 100_000
AGGREGATE_ITERATIONS = 20
MAX_DRIVER_CPU_RATIO = 3
# By grid width: the iterations, and the limit on the ratio to plain MPI.
STENCILS = {2048: (200, 2.5), 512: (3000, 3), 128: (20_000, 8)}
TRAFFIC_RANK_COUNTS = (4, 16, 32, 64)
TRAFFIC_PARTITIONS = "256"
# The simulation measures 12 iterations after the first.
TRAFFIC_ITERATIONS = ("1", "13")


def measure_alternately(runs: list[Callable[[], Report]], field: str, args: argparse.Namespace) -> list[Report]:
    """Return each run's report with the least `field`. Alternating exposes all runs to the same noise."""
    repetitions = [[run() for run in runs] for _ in range(args.repetitions)]
    return [min(reports, key=lambda report: report[field]) for reports in zip(*repetitions, strict=True)]


def check_digests(name: str, reports: list[Report]) -> None:
    if len(digests := {report["digest"] for report in reports}) > 1:
        raise RuntimeError(f"the runs of {name} have different digests: {sorted(digests)}")


def format_ratio(ratio: float, limit: float) -> list[str]:
    return [f"{ratio:.2f}", format_target(limit, ratio <= limit)]


def measure_partitions(args: argparse.Namespace) -> str:
    data = launch.make_inputs((data_set for data_set, _ in PARTITION_WORKLOADS.values()), args)
    rows = []
    for workload, (_, limit) in PARTITION_WORKLOADS.items():
        run = partial(launch.run_rekindle_workload, workload, data, args, "--partitions")
        reports = measure_alternately([partial(run, str(count)) for count in PARTITION_COUNTS], "warm_s", args)
        check_digests(workload, reports)
        times = [report["warm_s"] for report in reports]
        rows.append([workload, *map(format_duration, times), *format_ratio(times[-1] / times[0], limit)])
    return format_table(["Workload", *(f"{count:,}" for count in PARTITION_COUNTS), "Times as long", "Limit"], rows)


def measure_aggregate(args: argparse.Namespace) -> str:
    def run(partition_count: int) -> Report:
        arguments = map(str, (AGGREGATE_STATE_DOUBLES, partition_count, AGGREGATE_ITERATIONS))
        command = launch.make_mpi_command("rekindle-bench-aggregate", args, has_driver=True)
        return launch.run_program([*command, *arguments], args)

    reports = measure_alternately([partial(run, count) for count in AGGREGATE_PARTITION_COUNTS], "driver_cpu_ms", args)
    elapsed, cpu = ([report[field] / 1000 for report in reports] for field in ("iteration_ms", "driver_cpu_ms"))
    rows = [
        ["Driver's CPU time", *map(format_duration, cpu), *format_ratio(cpu[-1] / cpu[0], MAX_DRIVER_CPU_RATIO)],
        ["Elapsed time", *map(format_duration, elapsed), f"{elapsed[-1] / elapsed[0]:.2f}", ""],
    ]
    counts = (f"{count} partitions" for count in AGGREGATE_PARTITION_COUNTS)
    return format_table(["Per reduction", *counts, "Times as long", "Limit"], rows)


def measure_stencil(args: argparse.Namespace) -> str:
    rows = []
    for width, (iteration_count, limit) in STENCILS.items():
        arguments = [str(width), str(iteration_count)]
        commands = (
            [*launch.make_mpi_command("rekindle-bench-heat", args, has_driver=True), *arguments, str(CORES)],
            [*launch.make_mpi_command("rekindle-bench-heat-mpi", args, has_driver=False), *arguments],
        )
        runs: list[Callable[[], Report]] = [partial(launch.run_program, command, args) for command in commands]
        reports = measure_alternately(runs, "iterate_s", args)
        check_digests(f"heat_{width}", reports)
        times = [report["iterate_s"] for report in reports]
        rows.append([f"heat_{width}", *map(format_duration, times), *format_ratio(times[0] / times[1], limit)])
    return format_table(["Workload", "Rekindle", "Plain MPI", "Times as long", "Limit"], rows)


def measure_traffic(args: argparse.Namespace) -> str:
    def run(command: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=args.timeout)

    def count_real_traffic(rank_count: int, iterations: str) -> list[int]:
        """The stages, then the messages and bytes sent, then those received."""
        command = launch.make_mpi_command("rekindle-bench-traffic", args, has_driver=True, worker_count=rank_count - 1)
        log = run([*command, TRAFFIC_PARTITIONS, iterations, "--threads", "1", "--log-level", "debug"]).stderr
        return [int(number) for number in re.findall(r"\d+", re.findall(r"in \d+ stages, the driver.*", log)[0])]

    rows = []
    for rank_count in TRAFFIC_RANK_COUNTS:
        first, last = (count_real_traffic(rank_count, iterations) for iterations in TRAFFIC_ITERATIONS)
        stage_count, *totals = (after - before for before, after in zip(first, last, strict=True))
        model = run([str(args.build / "bin" / "test-simulation"), "scale", TRAFFIC_PARTITIONS, "10", str(rank_count)])
        pairs = zip(totals, model.stdout.split()[-4:], strict=True)
        rows.append([str(rank_count), *(f"{total / stage_count:.1f} ({modelled})" for total, modelled in pairs)])
    return format_table(["Ranks", "Messages sent", "Bytes sent", "Messages received", "Bytes received"], rows)


TABLES = {
    "partitions": measure_partitions,
    "aggregate": measure_aggregate,
    "stencil": measure_stencil,
    "traffic": measure_traffic,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", choices=TABLES, help="default: all")
    parser.add_argument("--repetitions", type=int, default=3, help="launches of each program (default: 3)")
    args = launch.parse_arguments(parser)
    if args.repetitions < 1:
        parser.error("--repetitions must be positive")
    launch.restrict_to_cores()
    failed = False
    for name in args.tables or TABLES:
        try:
            print(TABLES[name](args), flush=True)
        except (RuntimeError, OSError, subprocess.SubprocessError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
