"""Times loading a table into memory, beside a plain read, h5py and pandas. Needs numpy, h5py and pandas.

Inputs are made in DIRECTORY unless they are there. Files are read from the page cache, and each time is the best of
several runs that are interleaved. Rekindle runs in a new process each time, so its memory is fresh.
"""

import argparse
import math
import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Cells = NDArray[np.float64]
Load = Callable[[], tuple[float, float]]  # seconds, and the sum of the cells

WIDTH = 16
CORES = len(os.sched_getaffinity(0))
PROGRAM = Path(__file__).resolve().parents[2] / "build" / "bin" / "rekindle-bench-load"


def make_input(path: Path, rows: int) -> None:
    cells = np.random.default_rng(1).normal(10, 3, (rows, WIDTH))
    partial_path = path.with_name("partial_path")
    if path.suffix == ".csv":
        header = ",".join(f"x{column}" for column in range(WIDTH))
        np.savetxt(partial_path, cells[: rows // 4], "%.6f", ",", header=header, comments="")
    else:
        with h5py.File(partial_path, "w") as file:
            if path.stem == "contiguous":
                file["v"] = cells
            else:
                file.create_dataset("v", data=cells.round(2), chunks=True, compression="gzip", shuffle=True)
    partial_path.rename(path)


def read_raw_bytes(path: Path, threads: int) -> Cells:
    """The bytes of the dataset into a new array, which NumPy allocates on huge pages."""
    with h5py.File(path) as file:
        offset, size = file["v"].id.get_offset(), file["v"].size
    cells = np.empty(size)

    def read_slice(index: int) -> None:
        begin, end = size * index // threads, size * (index + 1) // threads
        with open(path, "rb") as file:
            file.seek(offset + begin * cells.itemsize)
            file.readinto(cells[begin:end].data)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read_slice, range(threads)))
    return cells


def read_with_h5py(path: Path) -> Cells:
    with h5py.File(path) as file:
        return np.asarray(file["v"][:])


def measure_read(read: Callable[[], Cells | pd.DataFrame]) -> tuple[float, float]:
    start = time.perf_counter()
    cells = read()
    return time.perf_counter() - start, float(np.asarray(cells).sum())


def measure_rekindle_load(program: Path, table: str) -> tuple[float, float]:
    output = subprocess.run([program, table], stdout=subprocess.PIPE, check=True, timeout=600).stdout
    seconds, total = map(float, output.split())
    return seconds, total


def make_peer_loaders(path: Path) -> dict[str, Load]:
    readers: dict[str, Callable[[], Cells | pd.DataFrame]] = {"h5py": lambda: read_with_h5py(path)}
    if path.suffix == ".csv":
        readers = {"pandas": lambda: pd.read_csv(path, dtype=np.float64)}
    elif path.stem == "contiguous":
        readers["plain read, 1 thread"] = lambda: read_raw_bytes(path, 1)
        readers[f"plain read, {CORES} threads"] = lambda: read_raw_bytes(path, CORES)
    return {name: partial(measure_read, read) for name, read in readers.items()}


def compare_loaders(path: Path, program: Path, runs: int) -> None:
    table = str(path) if path.suffix == ".csv" else f"{path}:/v"
    loads: dict[str, Load] = {"Rekindle": partial(measure_rekindle_load, program, table), **make_peer_loaders(path)}
    best = dict.fromkeys(loads, math.inf)
    for _ in range(runs):
        results = {name: load() for name, load in loads.items()}
        for name, (seconds, total) in results.items():
            if not math.isclose(total, results["Rekindle"][1], rel_tol=1e-9):
                raise SystemExit(f"{path}: {name} and Rekindle read different values")
            best[name] = min(best[name], seconds)
    print(f"{path.name}, {path.stat().st_size / 1e6:.0f} MB, {CORES} cores")
    for name, seconds in best.items():
        print(f"  {name:24}{seconds:8.3f} s{seconds / best['Rekindle']:8.2f} times Rekindle's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--rows", type=int, default=2_000_000, help="of new inputs; the CSV file gets a quarter")
    parser.add_argument("--runs", type=int, default=5, help="0 only makes the inputs")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    args = parser.parse_args()
    args.directory.mkdir(parents=True, exist_ok=True)
    for name in ("contiguous.h5", "gzip.h5", "numbers.csv"):
        path = args.directory / name
        if not path.exists():
            make_input(path, args.rows)
        if args.runs > 0:
            compare_loaders(path, args.program, args.runs)


if __name__ == "__main__":
    main()
