#!/usr/bin/env python3
"""native_peers.py SYSTEM WORKLOAD DATA_DIR OUT_DIR: the work of spark/Peer.scala on other engines.

Runs the workload three times on 2 threads and prints the JSON line of spark/run.sh.
"""

import json
import os
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import CORES

os.environ["OMP_NUM_THREADS"] = str(CORES)

import numpy as np  # noqa: E402

Digest = Callable[[], str]
REDUCE_ROWS, REDUCE_KEYS, JOIN_ROWS, JOIN_KEYS = 50_000_000, 5_000_000, 10_000_000, 2_000_000


def digest_file(path: Path) -> Digest:
    return lambda: f"bytes={path.stat().st_size} crc32={zlib.crc32(path.read_bytes()):08x}"


def make_keys(row_count: int, key_count: int) -> Any:
    """splitmix64(i) mod key_count. Not timed, which favours these peers: Rekindle generates its keys in the job."""
    z = np.arange(row_count, dtype=np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) % np.uint64(key_count)).astype(np.int64)


def make_tables(workload: str) -> dict[str, dict[str, Any]]:
    if workload == "reduce":
        return {"pairs": {"k": make_keys(REDUCE_ROWS, REDUCE_KEYS), "v": np.ones(REDUCE_ROWS)}}
    if workload == "join":
        return {
            "big": {"k": make_keys(JOIN_ROWS, JOIN_KEYS), "v": np.arange(JOIN_ROWS)},
            "small": {"k": np.arange(JOIN_KEYS), "w": np.arange(JOIN_KEYS)},
        }
    return {}


def prepare_duckdb(workload: str, data: Path, output: Path) -> Callable[[], Digest]:
    import duckdb

    db = duckdb.connect(config={"threads": CORES, "autoinstall_known_extensions": False})
    for name, columns in make_tables(workload).items():
        db.register("source", columns)
        db.execute(f"create table {name} as select * from source")

    def read_lines(name: str) -> str:
        options = "columns={'line': 'varchar'}, delim=chr(1), quote='', escape='', header=false, auto_detect=false"
        return f"read_csv('{data / name}', {options})"

    queries = {
        "grep": f"select count(*) from {read_lines('app.log')} "
        "where contains(line, 'ERROR') and contains(line, 'HDFS')",
        "reduce": "select count(*), sum(s) from (select k, sum(v) s from pairs group by k)",
        "join": "select count(*), sum(v + w) from big join small using (k)",
        "sort": f"select line from {read_lines('records.txt')} order by line",
        "wordcount": "select word, count(*) from "
        f"(select unnest(string_split(line, ' ')) word from {read_lines('words.txt')}) group by word order by word",
    }

    def run() -> Digest:
        if workload in ("sort", "wordcount"):
            db.execute(f"copy ({queries[workload]}) to '{output}' (format csv, delimiter '\t', quote '', header false)")
            return digest_file(output)
        count = db.execute(queries[workload]).fetchall()[0][0]
        return lambda: str(count)

    return run


def prepare_ripgrep(workload: str, data: Path, output: Path) -> Callable[[], Digest]:
    def run() -> Digest:
        command = [str(Path(sys.executable).with_name("rg")), "--count", "ERROR.*HDFS", str(data / "app.log")]
        count = subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
        return lambda: count

    return run


def prepare_sklearn(workload: str, data: Path, output: Path) -> Callable[[], Digest]:
    import h5py
    from sklearn.cluster import KMeans

    def run() -> Digest:
        with h5py.File(data / "points.h5") as file:
            points = file["points"][:]
        model = KMeans(32, init=points[:32], n_init=1, max_iter=20, tol=0, copy_x=False).fit(points)
        return lambda: f"{model.inertia_:.9e}"

    return run


SYSTEMS = {
    "duckdb": (prepare_duckdb, ("grep", "wordcount", "sort", "reduce", "join")),
    "ripgrep": (prepare_ripgrep, ("grep",)),
    "sklearn": (prepare_sklearn, ("kmeans",)),
}


def main() -> None:
    system, workload, data, output_directory = sys.argv[1:]
    prepare, workloads = SYSTEMS[system]
    if workload not in workloads:
        sys.exit(f"{system} has the workloads {', '.join(workloads)}, not {workload}")
    output = Path(output_directory) / f"{system}-{workload}"
    run = prepare(workload, Path(data), output)
    seconds = []
    for _ in range(3):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        digest = run()
        seconds.append(time.perf_counter() - start)
    report = {
        "system": system,
        "workload": workload,
        "cold_s": seconds[0],
        "warm_s": min(seconds[1:]),
        "digest": digest(),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
