"""The numerical benchmarks match reference implementations, on Rekindle and in plain MPI."""

import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
from harness import ROOT, run
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import expit
from sklearn.cluster import KMeans


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    options = ["--scale", "0.002", "--seed", "3", "--only", "points", "samples"]
    subprocess.run([sys.executable, ROOT / "bench" / "make_data.py", directory, *options], check=True, timeout=60)
    return directory


def run_benchmark(workload, data):
    return json.loads(run("rekindle-bench", workload, data, data / "out", ranks=3).out)


def run_mpi_benchmark(workload, data):
    return json.loads(run("rekindle-bench-mpi", workload, data, ranks=3, ulfm=False).out)


def test_kmeans(data):
    with h5py.File(data / "points.h5") as file:
        points = file["points"][()]
    expected = KMeans(32, init=points[:32], n_init=1, max_iter=20, tol=0).fit(points).inertia_
    line = run_benchmark("kmeans", data)
    assert list(line) == ["system", "workload", "cold_s", "warm_s", "load_s", "iterate_s", "digest", "peak_bytes"]
    assert line["digest"] == run_mpi_benchmark("kmeans", data)["digest"] == f"{expected:.9e}"


def test_logreg(data):
    with h5py.File(data / "samples.h5") as file:
        features, labels = file["features"][()], file["labels"][()]
    weights = np.zeros(features.shape[1])
    for _ in range(30):
        weights -= features.T @ (expit(features @ weights) - labels) / len(labels)
    margins = features @ weights
    assert run_benchmark("logreg", data)["digest"] == f"{np.mean(np.logaddexp(0, margins) - labels * margins):.9e}"


def test_cg(data):
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(100, 100))
    matrix = sparse.csr_array(sparse.kronsum(sparse.kronsum(line, line), line))
    b = np.ones(100**3)
    x, _ = cg(matrix, b, rtol=0, maxiter=150)
    expected = np.linalg.norm(b - matrix @ x) / np.linalg.norm(b)
    digest = run_benchmark("cg", data)["digest"]
    assert digest == run_mpi_benchmark("cg", data)["digest"]
    assert float(digest) == pytest.approx(expected, rel=1e-5)


def test_latency(data):
    line = run_benchmark("latency", data)
    assert line["digest"] == "50000" and line["job_ms"] > 0
