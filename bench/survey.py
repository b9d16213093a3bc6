#!/usr/bin/env python3
"""Run rekindle-bench-wide in each setting, and print how the settings compare and which cases miss their targets.

DIRECTORY keeps the times of each setting. One that is there already is not run again.
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

DEFAULT_RECORD_COUNT = 5_000_000
Times = dict[str, list[float]]  # by case: Rekindle's milliseconds, then the loop's if it was run


@dataclass
class Setting:
    records: int = DEFAULT_RECORD_COUNT
    ranks: int | None = 3
    options: str = "--no-loops"
    variables: dict[str, str] = field(default_factory=dict)


SETTINGS = {
    "default": Setting(options=""),
    "tiny": Setting(records=1000),
    "tenfold": Setting(records=10 * DEFAULT_RECORD_COUNT),
    "1 thread": Setting(ranks=None, options="--no-loops --threads 1"),
    "2 threads": Setting(ranks=None, options="--no-loops --threads 2"),
    "8 workers": Setting(ranks=9),
    "TCP": Setting(variables={"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}),
    "spilling": Setting(options="--no-loops --memory 32M"),
    "2 partitions": Setting(options="--no-loops --partitions 2"),
    "8 partitions": Setting(options="--no-loops --partitions 8"),
    "256 partitions": Setting(options="--no-loops --partitions 256"),
}


def measure_setting(programs: Path, setting: Setting, pattern: str, result: Path) -> None:
    launcher = [] if setting.ranks is None else [f"{programs}/rekindle-run", "-n", str(setting.ranks)]
    partial_path = result.with_suffix(".part")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as checkpoints, partial_path.open("w") as out:
        arguments = [str(setting.records), pattern, *setting.options.split(), "--checkpoint-dir", checkpoints]
        command = [*launcher, f"{programs}/rekindle-bench-wide", *arguments, "--quiet"]
        subprocess.run(command, stdout=out, env=os.environ | setting.variables, check=True)
    partial_path.rename(result)


def read_times(result: Path) -> Times:
    rows = (re.split(r"  +", line) for line in result.read_text().splitlines() if " rejected: " not in line)
    return {name: [float(time) for time in times] for name, *times in rows}


def compute_ratios(times: Times, base: Times) -> dict[str, float]:
    """Leaves out the cases that take one round trip at any size."""
    return {name: times[name][0] / base[name][0] for name in times if name in base and "(latency)" not in name}


def print_misses(title: str, values: dict[str, float], excess: Callable[[str, float], float]) -> None:
    """`excess` is over 1 for a value that misses its target. The worst come first."""
    missed = sorted(((excess(*case), *case) for case in values.items() if excess(*case) > 1), reverse=True)
    print(f"\n{title}: median {median(values.values()):.2f}, missed by {len(missed)} of {len(values)}")
    for _, name, value in missed:
        print(f"{value:8.2f}  {name}")


def print_report(times: dict[str, Times]) -> None:
    default = times["default"]
    print("| Setting | Cases | Median ms | Median, times the default | Worst | Worst case |\n|---|--:|--:|--:|--:|---|")
    for name, cases in times.items():
        relative = compute_ratios(cases, default)
        worst = max(relative, key=lambda case: relative[case])
        values = [median(time[0] for time in cases.values()), median(relative.values()), relative[worst]]
        print(f"| {name} | {len(cases)} | {' | '.join(f'{value:.3g}' for value in values)} | {worst} |")
    loops = {name: time[1:] for name, time in default.items()}
    print_misses(
        "Times the loop", compute_ratios(default, loops), lambda name, ratio: ratio / (2 if "(scan)" in name else 1)
    )
    if "8 partitions" in times:
        print_misses(
            "Times as long as at 8 partitions",
            compute_ratios(default, times["8 partitions"]),
            lambda _, ratio: ratio / 1.5,
        )
    if "tenfold" in times:
        print_misses("Ten times the records", compute_ratios(times["tenfold"], default), lambda _, ratio: ratio / 13)
    if "1 thread" in times and "2 threads" in times:
        print_misses(
            "Gain of two threads", compute_ratios(times["1 thread"], times["2 threads"]), lambda _, ratio: 1.7 / ratio
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path, metavar="DIRECTORY")
    parser.add_argument("--pattern", default=".", help="a regular expression for the names of the cases")
    parser.add_argument(
        "--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS), help='besides "default", which always runs'
    )
    parser.add_argument("--programs", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "bin")
    args = parser.parse_args()
    args.directory.mkdir(parents=True, exist_ok=True)
    times = {}
    for name in dict.fromkeys(["default", *args.settings]):
        result = args.directory / f"{name}.txt"
        if not result.exists():
            measure_setting(args.programs, SETTINGS[name], args.pattern, result)
        times[name] = read_times(result)
    print_report(times)


if __name__ == "__main__":
    main()
