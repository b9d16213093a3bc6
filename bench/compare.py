#!/usr/bin/env python3
"""Run Rekindle and its peers in turn on the same inputs, and compare results, times and memory.

Writes results.json, results.md and results.svg. Exits with 1 if a digest differs or a run fails.
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import launch
from launch import BENCH, CORES, Report
from results import PEER_TITLES, Comparison, Measurement, format_tables, save_chart


@dataclass(frozen=True)
class Workload:
    targets: dict[str, float]  # by peer that has this workload: times as fast as that peer
    data: str | None = None  # the data set of make_data.py that it reads
    rekindle_name: str | None = None  # its name in rekindle-bench, if that differs
    peer_name: str | None = None  # its name in the peers, if that differs
    field: str = "warm_s"  # the time that is compared


WORKLOADS = {
    "grep": Workload({"spark": 8, "duckdb": 2, "ripgrep": 2}, "log"),
    "wordcount": Workload({"spark": 10, "duckdb": 4}, "words"),
    "sort": Workload({"spark": 7, "duckdb": 4}, "records"),
    "pagerank": Workload({"spark": 25}, "edges"),
    "pagerank_textbook": Workload({"spark": 8}, "edges", peer_name="pagerank"),
    "kmeans": Workload({"spark": 7, "sklearn": 3}, "points"),
    "logreg": Workload({"spark": 3}, "samples"),
    "reduce": Workload({"spark": 10, "duckdb": 5}),
    "join": Workload({"spark": 15, "duckdb": 4}),
    "latency": Workload({"spark": 560}, field="job_ms"),
    "kmeans_mpi": Workload({"mpi": 1 / 1.1}, "points", rekindle_name="kmeans", peer_name="kmeans"),
    "cg_mpi": Workload({"mpi": 1 / 1.25}, rekindle_name="cg", peer_name="cg", field="iterate_s"),
}


def make_spark_environment(args: argparse.Namespace) -> dict[str, str]:
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PEER_CACHE": os.environ.get("PEER_CACHE", str(args.build / "spark-peer")),
    }
    if (jvm := Path(sys.prefix) / "lib" / "jvm").is_dir():
        environment["JAVA_HOME"] = str(jvm)
    return environment


def run_peer(peer: str, workload: str, data: Path, args: argparse.Namespace) -> Report:
    if peer == "mpi":
        command = launch.make_mpi_command("rekindle-bench-mpi", args, has_driver=False)
        return launch.run_program([*command, workload, str(data)], args)
    with tempfile.TemporaryDirectory(prefix="rekindle-bench-", dir=args.scratch) as output_directory:
        arguments = [workload, str(data), output_directory]
        if peer == "spark":
            return launch.run_program([str(BENCH / "spark" / "run.sh"), *arguments], args, make_spark_environment(args))
        return launch.run_program([sys.executable, str(BENCH / "native_peers.py"), peer, *arguments], args)


def compare_workload(name: str, data: Path, args: argparse.Namespace) -> Comparison:
    workload = WORKLOADS[name]

    def make_measurement(report: Report) -> Measurement:
        seconds = report[workload.field] / (1000 if workload.field.endswith("_ms") else 1)
        return Measurement(seconds, report["peak_bytes"], report["digest"], report)

    if workload.data:
        launch.load_into_page_cache(data / launch.INPUT_FILES[workload.data])
    ours = make_measurement(launch.run_rekindle_workload(workload.rekindle_name or name, data, args))
    targets = {peer: target for peer, target in workload.targets.items() if peer in args.peers}
    peers = {peer: make_measurement(run_peer(peer, workload.peer_name or name, data, args)) for peer in targets}
    return Comparison(name, targets, ours, peers)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"default: those of {' '.join(WORKLOADS)} that a peer has"
    )
    parser.add_argument("--peers", nargs="+", choices=PEER_TITLES, default=list(PEER_TITLES), help="default: all")
    parser.add_argument("--report", type=Path, help="directory for the results (default: BUILD/bench-results)")
    args = launch.parse_arguments(parser)
    available = [name for name, workload in WORKLOADS.items() if workload.targets.keys() & args.peers]
    if unknown := [name for name in args.workloads if name not in available]:
        parser.error(f"no selected peer has the workload {unknown[0]}; choose from {' '.join(available)}")
    args.workloads = args.workloads or available
    args.report = args.report or args.build / "bench-results"
    return args


def save_results(comparisons: list[Comparison], data: Path, args: argparse.Namespace) -> None:
    args.report.mkdir(parents=True, exist_ok=True)
    inputs = {"data": str(data)} if args.data else {"seed": args.seed, "scale": args.scale}
    summary = {"version": 2, **inputs, "cores": CORES, "workloads": [asdict(c) for c in comparisons]}
    (args.report / "results.json").write_text(json.dumps(summary, indent=2) + "\n")
    (args.report / "results.md").write_text(format_tables(comparisons))
    if against_engines := [c for c in comparisons if not c.is_against_mpi]:
        save_chart(against_engines, args.report / "results.svg")


def main() -> int:
    args = parse_arguments()
    data = launch.make_inputs(filter(None, (WORKLOADS[name].data for name in args.workloads)), args)
    launch.restrict_to_cores()
    comparisons = []
    failed = False
    for name in args.workloads:
        try:
            comparison = compare_workload(name, data, args)
        except (RuntimeError, OSError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
            continue
        comparisons.append(comparison)
        print(f"{name}: {comparison.ratio:.2f} times as fast as {comparison.fastest_peer}", file=sys.stderr)
        for peer, theirs in comparison.peers.items():
            if theirs.digest != comparison.ours.digest:
                print(f"{name}: {comparison.ours.digest!r} differs from {theirs.digest!r} of {peer}", file=sys.stderr)
                failed = True
    if comparisons:
        save_results(comparisons, data, args)
        print(f"{format_tables(comparisons)}\nThe results are in {args.report}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
