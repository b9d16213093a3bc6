"""Writing HDF5, verified with h5py and h5dump."""

import subprocess

import h5py
import numpy as np
import pytest
from formats_support import get_action_error, run_action
from numpy.testing import assert_array_equal

ROWS = np.arange(180000.0).reshape(-1, 3)


@pytest.fixture
def source(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as f:
        f.create_dataset("v", data=ROWS, chunks=(1000, 3), compression="gzip")
    return f"{tmp_path}/in.h5:/v"


@pytest.fixture
def output_directory(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def list_names(output_directory):
    return sorted(path.name for path in output_directory.iterdir())


def test_every_kind_of_record_opens_after_a_move(output_directory, tmp_path):
    run_action("write", output_directory / "f.h5")
    assert list_names(output_directory) == ["f.h5"]
    moved = (output_directory / "f.h5").rename(tmp_path / "moved.h5")
    ids = np.arange(1000)
    with h5py.File(moved) as f:
        assert_array_equal(f["ids"], ids, strict=True)
        particles = f["run/particles"][:]
        assert particles.dtype == np.dtype(
            [("alive", "?"), ("id", "i8"), ("position", [("x", "f4"), ("y", "f4")]), ("tag", "S3"), ("cell", "i2", 2)]
        )
        assert_array_equal(particles["alive"], ids % 2 == 0)
        assert_array_equal(particles["position"]["y"], ids / 4)
        assert_array_equal(particles["cell"], [[i, 7] for i in ids])
        assert set(particles["tag"]) == {b"abc"}
        assert_array_equal(f["run/pairs"]["second"], ids / 2)
        assert f["none"].shape == (0,)
        assert_array_equal(f["cube"], np.arange(6, dtype="f4").reshape(1, 2, 3), strict=True)
        assert_array_equal(f["centers"], [[1, 2], [3, 4]])
        assert f["centers"].attrs["units"] == "m"
        scalars = {"k": 3, "seed": 2**64 - 1, "tolerance": 1e-4, "input": "größe.csv", "rekindle_format_version": 1}
        assert {name: f.attrs[name] for name in scalars} == scalars
        assert list(f.attrs["columns"]) == ["x", "y"]
        assert_array_equal(f.attrs["losses"], [0.5] * 20000)
    dump = subprocess.run(["h5dump", "-d", "ids", moved], capture_output=True, text=True, check=True, timeout=60)
    assert "998, 999" in dump.stdout


def test_an_existing_file_is_replaced_only_with_overwrite(output_directory):
    path = output_directory / "f.h5"
    assert "already exists" in get_action_error("write", path, concurrent_writer=1)
    assert "already exists" in get_action_error("write", path)
    run_action("write", path, overwrite=1, skip_commit=1)
    assert (path.read_text(), list_names(output_directory)) == ("existing content", ["f.h5"])
    run_action("write", path, overwrite=1)
    assert h5py.is_hdf5(path)
    assert "not a regular file" in get_action_error("write", output_directory, overwrite=1)


def test_a_failed_job_leaves_no_files(source, output_directory):
    target = f"{output_directory}/f.h5:/v"
    assert "bad row" in get_action_error(
        "copy", source, to=target, partitions=6, fault="throw", fault_value=150000, status=1
    )
    assert "rows of 3 and of 1 values" in get_action_error(
        "copy", source, to=target, partitions=6, fault="shorten", fault_value=150003
    )
    assert "name a file and a whole dataset" in get_action_error("copy", source, to=output_directory / "f.h5")
    assert "already has the dataset /run/particles" in get_action_error(
        "write", output_directory / "f.h5", extra_dataset="run"
    )
    assert list_names(output_directory) == []


@pytest.mark.parametrize("phase", [{"cache": 1}, {}], ids=["read", "write"])
def test_output_is_identical_after_a_rank_failure(source, output_directory, tmp_path, phase):
    run_action("copy", source, to=f"{output_directory}/reference.h5:/v", partitions=3)
    # Late enough in its partition for the killed attempt to have flushed some of its part.
    kill = {"fault": "kill", "fault_value": 117000, "marker": tmp_path / "killed"}
    assert (
        run_action("copy", source, ranks=4, to=f"{output_directory}/killed.h5:/v", partitions=3, **kill, **phase) == 1
    )
    assert list_names(output_directory) == ["killed.h5", "reference.h5"]
    assert (output_directory / "killed.h5").read_bytes() == (output_directory / "reference.h5").read_bytes()
    with h5py.File(output_directory / "killed.h5") as f:
        assert_array_equal(f["v"], ROWS)
