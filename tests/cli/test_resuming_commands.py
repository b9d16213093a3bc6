"""Each iterative command resumes from its checkpoint, on other ranks, and matches an uninterrupted run bit for bit."""

import json
import signal

import h5py
import numpy as np
import pytest
from chaos import workloads
from harness import run


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    workloads.make_inputs(directory)
    with h5py.File(directory / "wide.h5", "w") as file:  # PCA iterates only on a wide table
        file["points"] = np.random.default_rng(1).normal(size=(200, 1100))
    return directory


def make_arguments(app, input_directory):
    if app == "pca":
        points = f"{input_directory}/wide.h5:/points"
        return ["pca", "--input", points, "--components", 2, "--output", "out.h5", "--json"]
    if app == "logreg-gd":
        return [*workloads.make_arguments("logreg", input_directory), "--solver", "gd"]
    return workloads.make_arguments(app, input_directory)


@pytest.mark.parametrize("app", ["kmeans", "logreg", "logreg-gd", "pca", "cg", "pagerank"])
def test_command_resumes_with_identical_results(app, input_directory, tmp_path):
    reference_directory, resumed_directory = tmp_path / "reference", tmp_path / "resumed"
    reference_directory.mkdir()
    resumed_directory.mkdir()
    arguments = make_arguments(app, input_directory)
    checkpoint_options = ("--checkpoint-dir", tmp_path / "saved", "--checkpoint-every", 0)
    expected = json.loads(run("rekindle", *arguments, cwd=reference_directory).out)["result"]
    fault = "checkpoint-committed:0:3"
    run("rekindle", *arguments, *checkpoint_options, cwd=resumed_directory, faults=fault, status=-signal.SIGKILL)
    resumed = json.loads(run("rekindle", *arguments, *checkpoint_options[:2], cwd=resumed_directory, ranks=3).out)
    assert (resumed["result"], resumed["recovery"]["resumed_from_round"]) == (expected, 3)
    assert workloads.digest_outputs(reference_directory).items() <= workloads.digest_outputs(resumed_directory).items()


def test_a_table_that_has_changed_is_rejected(tmp_path):
    with h5py.File(tmp_path / "table.h5", "w") as file:
        file["points"] = np.arange(20.0).reshape(10, 2)
    arguments = ["kmeans", "--input", "table.h5:/points", "--k", 2, "--checkpoint-dir", "saved"]
    run("rekindle", *arguments, cwd=tmp_path)
    with h5py.File(tmp_path / "table.h5", "r+") as file:
        file["points"][9, 1] = 5
    assert f"the input {tmp_path}/table.h5" in run("rekindle", *arguments, cwd=tmp_path, status=2).err
