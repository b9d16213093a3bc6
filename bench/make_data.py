#!/usr/bin/env python3
"""Write the benchmark inputs. The same seed and scale give the same data.

Each data set has its own random stream, so --only does not change any content.
The .bin files hold the HDF5 numbers as row-major little-endian float64.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

# Text is built as a matrix of bytes, one field or line per row, padded with zeros.
Text = NDArray[np.uint8]
CHUNK = 100_000


def split_into_chunks(total: int) -> Iterator[int]:
    return (min(CHUNK, total - start) for start in range(0, total, CHUNK))


def make_text_matrix(strings: Sequence[str]) -> Text:
    return np.array(strings, dtype="S").view(np.uint8).reshape(len(strings), -1)


def choose_weighted(rng: Generator, n: int, weights: dict[str, int]) -> Text:
    p = np.array(list(weights.values())) / sum(weights.values())
    return make_text_matrix(list(weights))[rng.choice(len(p), n, p=p)]


def format_decimal(values: NDArray[np.int64]) -> Text:
    text = values.astype(f"S{len(str(values.max()))}")
    return text.view(np.uint8).reshape(len(values), -1)


def render_rows(n: int, *fields: Text | str) -> bytes:
    """Join the fields of n rows side by side and drop the padding."""
    columns = [make_text_matrix([f]).repeat(n, axis=0) if isinstance(f, str) else f for f in fields]
    return np.hstack(columns).tobytes().translate(None, b"\0")


def make_vocabulary(rng: Generator, size: int) -> Text:
    """Distinct words of 2 to 18 letters; as in prose, early (frequent) ones are shorter."""
    n, width = size + size // 10, 18
    lengths = 2 + np.log10(np.arange(1, n + 1)).astype(int) + rng.geometric(0.35, n) - 1
    letters = rng.integers(ord("a"), ord("z") + 1, (n, width), dtype=np.uint8)
    letters[np.arange(width) >= lengths[:, None]] = 0
    _, first = np.unique(letters.view(f"S{width}"), return_index=True)
    return letters[np.sort(first)[:size]]


def write_words(directory: Path, scale: float, rng: Generator) -> None:
    vocab = make_vocabulary(rng, 1_000_000)
    with open(directory / "words.txt", "wb") as f:
        for lines in split_into_chunks(round(4_200_000 * scale)):
            ends = np.cumsum(rng.integers(5, 21, lines))
            n = int(ends[-1])
            ranks = (float(len(vocab) + 1) ** rng.random(n)).astype(int) - 1  # Zipf, s = 1
            gaps = np.full((n, 1), ord(" "), dtype=np.uint8)
            gaps[ends - 1] = ord("\n")
            f.write(render_rows(n, vocab[ranks], gaps))


def write_log(directory: Path, scale: float, rng: Generator) -> None:
    clock = make_text_matrix([f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in range(86_400)])
    numbers = format_decimal(np.arange(100_000))
    levels = {"INFO": 70, "DEBUG": 15, "WARN": 10, "ERROR": 5}
    sources = {"HDFS.DataNode": 2, "Scheduler": 3, "Executor": 3, "HttpServer": 2}
    messages = {
        "request finished, response queued for client": 4,
        "heartbeat received from node": 3,
        "connection reset by peer, will retry transfer of block": 2,
        "checksum verified after replication to the secondary rack for block": 1,
    }
    with open(directory / "app.log", "wb") as f:
        for i, n in enumerate(split_into_chunks(round(4_000_000 * scale))):
            time = clock[(i * CHUNK + np.arange(n)) // 50 % len(clock)]
            thread, item = numbers[rng.integers(64, size=n)], numbers[rng.integers(100_000, size=n)]
            f.write(
                render_rows(
                    n,
                    "2024-03-01 ",
                    time,
                    " ",
                    choose_weighted(rng, n, levels),
                    " [worker-",
                    thread,
                    "] ",
                    choose_weighted(rng, n, sources),
                    ": ",
                    choose_weighted(rng, n, messages),
                    " ",
                    item,
                    "\n",
                )
            )


def write_records(directory: Path, scale: float, rng: Generator) -> None:
    with open(directory / "records.txt", "wb") as f:
        for n in split_into_chunks(round(4_000_000 * scale)):
            rows = rng.integers(ord("!"), ord("~") + 1, (n, 100), dtype=np.uint8)
            rows[:, -1] = ord("\n")
            f.write(rows.tobytes())


def write_edges(directory: Path, scale: float, rng: Generator) -> None:
    vertex_count = max(10, round(1_000_000 * scale))
    ids = format_decimal(rng.choice(2**40, vertex_count, replace=False))
    sources = rng.permutation(vertex_count)[: vertex_count * 9 // 10]  # the other tenth has no out-edges
    with open(directory / "edges.txt", "wb") as f:
        for n in split_into_chunks(10 * vertex_count):
            dst = (vertex_count * rng.random(n) ** 3).astype(int)  # P(in-degree d) ~ d^-2.5
            f.write(render_rows(n, ids[rng.choice(sources, n)], " ", ids[dst], "\n"))


def save_datasets(path: Path, **datasets: NDArray[np.float64]) -> None:
    with h5py.File(path, "w") as f:
        for name, values in datasets.items():
            f.create_dataset(name, data=values, track_times=False)
            values.astype("<f8", copy=False).tofile(path.with_name(f"{name}.bin"))


def write_points(directory: Path, scale: float, rng: Generator) -> None:
    n = max(32, round(2_000_000 * scale))
    centres = rng.standard_normal((32, 16))
    save_datasets(directory / "points.h5", points=centres[rng.integers(32, size=n)] + rng.standard_normal((n, 16)))


def write_samples(directory: Path, scale: float, rng: Generator) -> None:
    n = max(32, round(2_000_000 * scale))
    weights = rng.standard_normal(32) / 2
    features = rng.standard_normal((n, 32))
    labels = (features @ weights + rng.logistic(size=n) > 0).astype(np.float64)
    save_datasets(directory / "samples.h5", features=features, labels=labels)


MAKERS: dict[str, Callable[[Path, float, Generator], None]] = {
    "words": write_words,
    "log": write_log,
    "records": write_records,
    "edges": write_edges,
    "points": write_points,
    "samples": write_samples,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=MAKERS, default=list(MAKERS))
    args = parser.parse_args()
    if not args.scale > 0 or args.seed < 0:
        parser.error("--scale must be positive and --seed not negative")
    args.dir.mkdir(parents=True, exist_ok=True)
    for stream, (name, make) in enumerate(MAKERS.items()):
        if name in args.only:
            make(args.dir, args.scale, np.random.default_rng([args.seed, stream]))


if __name__ == "__main__":
    main()
