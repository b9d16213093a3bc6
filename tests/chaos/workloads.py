"""Small seeded inputs, and a command line for each app that keeps it busy for a fraction of a second."""

import hashlib
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse

COMMANDS = {
    "wordcount": "--input {inputs}/text.txt --output out --top 5",
    "grep": "--input {inputs}/text.txt --pattern w1[0-9]*7\\b --output out",
    "sort": "--input {inputs}/text.txt --output out",
    "pagerank": "--input {inputs}/edges.txt --iterations 40 --top 5 --output out",
    "kmeans": "--input {inputs}/table.h5:/points --k 8 --iterations 60 --output out.h5",
    "logreg": "--features {inputs}/table.h5:/points --labels {inputs}/table.h5:/labels --iterations 20 --output out.h5",
    "pca": "--input {inputs}/table.h5:/points --components 3 --output out.h5",
    "cg": "--matrix {inputs}/matrix.mtx --output out.h5",
    "stats": "--input {inputs}/table.h5:/points",
}


def make_arguments(app, input_directory):
    return [
        app,
        *(token.format(inputs=input_directory) for token in COMMANDS[app].split()),
        "--partitions",
        "12",
        "--json",
    ]


def make_inputs(input_directory):
    random = np.random.default_rng(1)
    words = random.zipf(1.3, size=(150_000, 8)) % 50_000
    (input_directory / "text.txt").write_text("".join(f"w{' w'.join(map(str, line))}\n" for line in words.tolist()))
    np.savetxt(input_directory / "edges.txt", random.integers(10_000, size=(60_000, 2)), fmt="%d")
    points = random.normal(size=(100_000, 12)) + random.integers(3, size=(100_000, 1))
    with h5py.File(input_directory / "table.h5", "w") as file:
        file.create_dataset("points", data=points, chunks=(2000, 12), compression="gzip", compression_opts=1)
        file["labels"] = (points @ random.normal(size=12) + random.normal(size=len(points)) > 0).astype(float)
    laplacian = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(50, 50))
    scipy.io.mmwrite(input_directory / "matrix.mtx", scipy.sparse.kronsum(laplacian, laplacian), symmetry="symmetric")


def digest_outputs(output_directory):
    """A checksum for each file under `output_directory`; for an HDF5 file, one for each dataset."""
    digests = {}
    for path in sorted(Path(output_directory).rglob("*")):
        name = str(path.relative_to(output_directory))
        if path.is_dir():
            digests[name] = "directory"
        elif path.suffix == ".h5":
            with h5py.File(path) as file:
                keys = []
                file.visit(keys.append)
                for key in keys:
                    if isinstance(file[key], h5py.Dataset):
                        digests[f"{name}:{key}"] = hashlib.sha256(file[key][()].tobytes()).hexdigest()
        else:
            digests[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    return digests
