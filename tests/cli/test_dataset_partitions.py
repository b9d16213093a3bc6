"""How HDF5 and NetCDF datasets are divided into partitions, against values that NumPy computes."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from formats_support import Table, read_table, run_action
from numpy.testing import assert_array_equal
from scipy.io import netcdf_file


def make_grid(*shape: int) -> np.ndarray:
    return np.arange(np.prod(shape), dtype="f4").reshape(shape)


def write_dataset(path: Path, data: np.ndarray, **options: object) -> str:
    with h5py.File(path, "w") as file:
        file.create_dataset("v", data=data, **options)
    return f"{path}:/v"


def check_elements(spec: str, expected: np.ndarray, directory: Path, **settings: object) -> tuple[list[int], int]:
    """Compares the elements and their order. Returns the partition sizes and the number of inflated chunks."""
    sizes, inflation_count = run_action("elements", spec, to=directory / "elements", **settings)
    assert_array_equal(np.fromfile(directory / "elements"), expected.ravel())
    return sizes, inflation_count


def test_one_time_step_per_file_is_split_along_later_axes(tmp_path: Path) -> None:
    data = make_grid(2, 1000, 2000)
    for step in range(2):
        with netcdf_file(tmp_path / f"day-{step}.nc", "w") as file:
            for name, length in [("time", None), ("y", 1000), ("x", 2000)]:
                file.createDimension(name, length)
            file.createVariable("v", "f4", ("time", "y", "x"))[0] = data[step]
    sizes, _ = check_elements(f"{tmp_path}/day-*.nc:/v", data, tmp_path)
    assert len(sizes) == 128
    assert set(sizes) == {15 * 2000, 16 * 2000}


@pytest.mark.parametrize(
    ("chunks", "partition_count"), [((1, 20, 100), 8), ((1, 150, 100), 4), ((1, 1, 50), 8), ((2, 20, 100), 1)]
)
def test_each_chunk_is_inflated_once(tmp_path: Path, chunks: tuple[int, ...], partition_count: int) -> None:
    data = make_grid(2, 300, 400)
    spec = write_dataset(tmp_path / "data.h5", data, chunks=chunks, compression="gzip")
    sizes, inflation_count = check_elements(spec, data, tmp_path)
    assert (len(sizes), inflation_count) == (partition_count, data.size // np.prod(chunks))


def test_random_slabs_of_random_layouts(tmp_path: Path) -> None:
    random = np.random.default_rng(14)
    for _ in range(25):
        shape = (int(random.integers(1, 4)), *map(int, random.integers(1, 12, random.integers(1, 4))))
        chunks = tuple(int(random.integers(1, min(length, 2) + 1)) for length in shape)
        layouts = [{}, {"chunks": chunks, "shuffle": True}, {"chunks": chunks, "scaleoffset": 0}]
        layouts += [
            {"chunks": chunks, "maxshape": (None, *shape[1:])},
            {"chunks": chunks, "maxshape": (*shape[:-1], None)},
        ]
        data = make_grid(*shape).astype("i4")
        with h5py.File(tmp_path / "data.h5", "w", libver=str(random.choice(["earliest", "latest"]))) as file:
            file.create_dataset("v", data=data, **layouts[random.integers(len(layouts))])
        slab = tuple(slice(int(random.integers(length)) // 2, length, int(random.integers(1, 3))) for length in shape)
        slab_text = ",".join(f"{item.start}:{item.stop}:{item.step}" for item in slab)
        partition_count = int(random.integers(1, 60))
        sizes, _ = check_elements(
            f"{tmp_path}/data.h5:/v[{slab_text}]", data[slab], tmp_path, partitions=partition_count
        )
        assert len(sizes) == partition_count


@pytest.mark.parametrize("user_block_bytes", [0, 512])
def test_unwritten_chunks_have_the_fill_value(tmp_path: Path, user_block_bytes: int) -> None:
    expected = np.full((1, 32, 4), 7.0)
    expected[0, 9:14] = make_grid(5, 4)
    with h5py.File(tmp_path / "data.h5", "w", userblock_size=user_block_bytes) as file:
        dataset = file.create_dataset("v", expected.shape, "f8", chunks=(1, 2, 2), fillvalue=7, compression="gzip")
        dataset[0, 9:14] = expected[0, 9:14]
    assert check_elements(f"{tmp_path}/data.h5:/v", expected, tmp_path, partitions=16)[0] == [8] * 16


def test_netcdf_string_is_never_divided(tmp_path: Path) -> None:
    with netcdf_file(tmp_path / "names.nc", "w") as file:
        for name, length in [("time", 1), ("station", 2), ("character", 5)]:
            file.createDimension(name, length)
        file.createVariable("v", "c", ("time", "station", "character"))[0] = [list("argon"), list("xenon")]
    assert run_action("strings", f"{tmp_path}/names.nc:/v") == ["argon", "xenon"]


def test_rows_stay_whole_and_each_file_gets_a_partition(tmp_path: Path) -> None:
    data = make_grid(5, 6)
    for step in range(5):
        write_dataset(tmp_path / f"day-{step}.h5", data[step : step + 1])
        np.savetxt(tmp_path / f"day-{step}.csv", data[step : step + 1], delimiter=",")
    for pattern in ["day-*.h5:/v", "day-*.csv"]:
        table = read_table(f"{tmp_path}/{pattern}")
        assert_array_equal(table.rows, data)
        assert table.sizes == [1] * 5


def test_virtual_dataset_is_split_at_the_chunks_of_its_source(tmp_path: Path) -> None:
    data = make_grid(40, 3)
    write_dataset(tmp_path / "source.h5", data, chunks=(20, 3), compression="gzip")
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    layout[:] = h5py.VirtualSource(tmp_path / "source.h5", "v", data.shape)
    with h5py.File(tmp_path / "virtual.h5", "w") as file:
        file.create_virtual_dataset("v", layout)
    sizes, _ = check_elements(f"{tmp_path}/virtual.h5:/v", data, tmp_path, partitions=8)
    assert [size for size in sizes if size > 0] == [60, 60]


def test_aligned_partitions_share_inflated_chunks(tmp_path: Path) -> None:
    labels = make_grid(600, 2)
    first = write_dataset(tmp_path / "features.h5", make_grid(600, 3))
    second = write_dataset(tmp_path / "labels.h5", labels, chunks=(250, 1), compression="gzip")
    settings = {"second": second, "partitions": 70, "env": {"REKINDLE_THREADS": "1"}}
    sizes, aligned = run_action("aligned", first, **settings)
    table = Table(*aligned)
    assert_array_equal(table.rows, labels)
    assert (table.sizes, table.inflation_count) == (sizes, 3 * 2)


def test_many_small_partitions_are_saved_in_order(tmp_path: Path) -> None:
    data = make_grid(300, 2)
    run_action("copy", write_dataset(tmp_path / "data.h5", data), partitions=400, to=f"{tmp_path}/copy.h5:/v")
    with h5py.File(tmp_path / "copy.h5") as file:
        assert_array_equal(file["v"], data)
