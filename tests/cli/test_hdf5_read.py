"""Reading HDF5 and NetCDF-4, against files that h5py writes and values that NumPy computes."""

import fcntl
import math
import zlib

import h5py
import numpy as np
import pytest
from formats_support import get_action_error, read_table, run_action
from harness import get_real_data_file
from numpy.testing import assert_array_equal

NAN = math.nan


@pytest.fixture
def write_dataset(tmp_path):
    """Writes one dataset and returns its name in the form `file:/name`."""

    def write(data=None, attrs=None, file="data.h5", **options):
        with h5py.File(tmp_path / file, "w") as f:
            f.create_dataset("v", data=data, **options).attrs.update(attrs or {})
        return f"{tmp_path / file}:/v"

    return write


def make_random_array(shape, dtype="i2"):
    return np.random.default_rng(1).integers(0, 120, shape).astype(dtype)


def flatten_rows(array):
    return array.reshape(len(array), -1)


def flip_bit(path, offset):
    with open(path, "r+b") as f:
        f.seek(offset)
        byte = f.read(1)[0]
        f.seek(offset)
        f.write(bytes([byte ^ 0x10]))


@pytest.mark.parametrize("partitions", [1, 7, 5000])
def test_partitions_follow_chunks_and_inflate_each_once(write_dataset, partitions):
    data = make_random_array((103, 9, 11))
    read = read_table(write_dataset(data, chunks=(10, 4, 11), compression="gzip"), partitions=partitions)
    assert_array_equal(read.rows, flatten_rows(data))
    assert len(read.sizes) == partitions
    assert all(boundary % 10 == 0 or boundary == 103 for boundary in np.cumsum(read.sizes))
    assert read.inflation_count == 11 * 3


def test_chunks_larger_than_a_batch_are_inflated_once(write_dataset):
    data = make_random_array((50000, 2), "f8")
    read = read_table(write_dataset(data, chunks=(20000, 2), compression="gzip", shuffle=True), partitions=2)
    assert_array_equal(read.rows, data)
    assert read.inflation_count == 3


@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "f16"])
def test_every_number_type_in_either_byte_order(write_dataset, kind):
    limits = np.finfo("f2") if kind[0] == "f" else np.iinfo(kind)
    values = [limits.min, 0, 1, 100, limits.max]
    for order, options in [("<", {}), (">", {"chunks": (2,), "shuffle": True})]:
        data = np.array(values, order + kind)
        assert_array_equal(read_table(write_dataset(data, **options), round_integers=1).rows[:, 0], data.astype("f8"))


LAYOUTS = [
    {},
    {"chunks": (7, 6, 5)},
    {"chunks": (1, 1, 1)},
    {"chunks": (8, 6, 8), "maxshape": (None, 6, None), "fletcher32": True},
    {"chunks": (9, 5, 3), "compression": "gzip", "shuffle": True, "fletcher32": True},
    {"chunks": (4, 4, 4), "scaleoffset": 0},
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_hyperslabs_match_numpy(write_dataset, layout):
    data = make_random_array((30, 6, 5), ">i4")
    spec = write_dataset(data, **layout)
    for text, slab in [
        ("", np.s_[:]),
        ("[3:29]", np.s_[3:29]),
        ("[2:100:9]", np.s_[2:100:9]),
        ("[:, 1:6:4, 2:]", np.s_[:, 1:6:4, 2:]),
        ("[11, :, ::2]", np.s_[11:12, :, ::2]),
    ]:
        assert_array_equal(read_table(spec + text, partitions=4).rows, flatten_rows(data[slab]), text)


def test_checksum_inside_compression_and_skipped_filters(tmp_path):
    data = make_random_array((301, 3), "u1")
    with h5py.File(tmp_path / "f.h5", "w") as f:
        order = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        order.set_chunk((101, 3))
        order.set_fletcher32()
        order.set_shuffle()
        order.set_deflate(1)
        f.create_dataset("netcdf", data=data.astype("f8"), dcpl=order)
        f.create_dataset("odd", data=data, chunks=(101, 3), fletcher32=True)
        direct = f.create_dataset("direct", (4,), "u1", chunks=(2,), compression="gzip")
        direct.id.write_direct_chunk((0,), b"\1\2", filter_mask=1)
        direct.id.write_direct_chunk((2,), zlib.compress(b"\3\4"))
    assert_array_equal(read_table(f"{tmp_path}/f.h5:/netcdf").rows, data)
    assert_array_equal(read_table(f"{tmp_path}/f.h5:/odd").rows, data)
    assert run_action("int64", f"{tmp_path}/f.h5:/direct") == [1, 2, 3, 4]


def test_scalar_empty_sparse_linked_and_virtual_storage(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as f:
        f["padding"] = np.zeros(100)
        f["v"] = [4, 5]
    with h5py.File(tmp_path / "f.mat", "w", userblock_size=512) as f:
        f["plain"] = [1, 2]
        f["scalar"] = 7
        f["flags"] = [True, False]
        f["linked"] = h5py.ExternalLink("other.h5", "v")
        f.create_dataset("empty", (0, 3), "f8")
        f.create_dataset("unwritten", (2,), "i4", fillvalue=9)
        f.create_dataset("sparse", (5,), "i4", chunks=(2,), fillvalue=9, compression="gzip")[2] = 1
        layout = h5py.VirtualLayout((2,), "i8")
        layout[:] = h5py.VirtualSource("other.h5", "v", (2,))
        f.create_virtual_dataset("virtual", layout)
    expected = {"plain": [1, 2], "scalar": [7], "flags": [1, 0], "linked": [4, 5], "empty": [], "unwritten": [9, 9]}
    for name, values in {**expected, "sparse": [9, 9, 1, 9, 9], "virtual": [4, 5]}.items():
        assert run_action("int64", f"{tmp_path}/f.mat:/{name}") == values, name
    (tmp_path / "other.h5").unlink()
    assert "source file other.h5 is missing" in get_action_error("int64", f"{tmp_path}/f.mat:/virtual")
    assert "broken link" in get_action_error("int64", f"{tmp_path}/f.mat:/linked")


def test_a_glob_is_one_dataset_and_each_file_has_its_own_packing(write_dataset, tmp_path):
    parts = [make_random_array((rows, 2)) for rows in (5, 0, 8)]
    write_dataset(parts[0], {"scale_factor": 2.0}, "day1.h5", chunks=(2, 2))
    write_dataset(parts[1], file="day2.h5")
    write_dataset(parts[2].astype(">f4"), file="day3.h5")
    whole = np.vstack([parts[0] * 2, parts[2]])
    assert_array_equal(read_table(f"{tmp_path}/day*.h5:/v", partitions=3).rows, whole)
    assert_array_equal(read_table(f"{tmp_path}/day*.h5:v[1:12:3]").rows, whole[1:12:3])
    assert "day2.h5:/v: its scale_factor and add_offset are (1, 0)" in get_action_error(
        "int64", f"{tmp_path}/day*.h5:/v"
    )
    write_dataset(make_random_array((2, 3)), file="day4.h5")
    assert "day4.h5:/v: its rows have the shape [3]" in get_action_error("table", f"{tmp_path}/day*.h5:/v")


def test_fill_values_are_masked_before_unsigned_conversion_and_scaling(write_dataset):
    attrs = {"_Unsigned": "true", "_FillValue": np.int16(-1), "scale_factor": np.float32(0.01)}
    spec = write_dataset(np.array([5000, -1, 10000], "i2"), attrs, "humidity.nc")
    assert_array_equal(read_table(spec).rows[:, 0], [50, NAN, 100])
    assert_array_equal(read_table(spec, raw=1).rows[:, 0], [5000, -1, 10000])
    assert run_action("int64", spec) == [5000, 65535, 10000]


@pytest.mark.parametrize(
    ("dtype", "stored", "attrs", "expected"),
    [
        ("i2", [1, 2, 3], {"valid_min": np.int16(2)}, [NAN, 2, 3]),
        ("i2", [1, 2, 3], {"valid_max": np.int16(2), "add_offset": 0.5}, [1.5, 2.5, NAN]),
        (">i2", [1, 2, 3, 4], {"valid_range": np.int16([2, 3]), "scale_factor": 10.0}, [NAN, 20, 30, NAN]),
        ("i2", [1, -3, -2], {"_Unsigned": np.bytes_("True"), "valid_range": np.int16([0, -3])}, [1, 65533, NAN]),
        ("i1", [-1, 1], {"valid_range": np.int16([0, 255])}, [255, 1]),
        ("i2", [1, 5], {"valid_range": np.float32([100, 103]), "add_offset": np.float32(100)}, [101, NAN]),
        ("i4", [7, 8, 9], {"missing_value": [7, 9]}, [NAN, 8, NAN]),
        ("f4", [1e20, 1], {"missing_value": 1e20}, [NAN, 1]),
        ("f8", [-999, -1000], {"missing_value": "-999"}, [NAN, -1000]),
        ("f4", [-99.9, 1], {"missing_value": "-99.9f"}, [NAN, 1]),
        ("f8", [-99.9, np.float32(-99.9), 1], {"missing_value": "-99.9f"}, [NAN, NAN, 1]),
        ("i2", [-9, 9, 1], {"missing_value": " -9s, +9s "}, [NAN, NAN, 1]),
        ("i8", [2**62 + 1, 2**62], {"missing_value": str(2**62 + 1)}, [NAN, 2**62]),
        ("i8", [2**62 + 1, 2**62], {"_FillValue": np.int64(2**62 + 1)}, [NAN, 2**62]),
        ("u1", [0, 1], {"_FillValue": -9999}, [0, 1]),
    ],
)
def test_cf_attributes(write_dataset, dtype, stored, attrs, expected):
    assert_array_equal(read_table(write_dataset(np.array(stored, dtype), attrs)).rows[:, 0], expected)


def test_default_fill_values_are_missing_only_in_netcdf(write_dataset):
    for data in (np.int16([-32767, 1]), np.float32([9.96921e36, 1]), np.uint64([2**64 - 2, 1])):
        assert_array_equal(read_table(write_dataset(data, file="a.nc")).rows[:, 0], [NAN, 1])
        assert_array_equal(read_table(write_dataset(data), round_integers=1).rows[:, 0], data.astype("f8"))
    assert_array_equal(read_table(write_dataset(np.uint8([255]), file="a.nc")).rows, [[255]])


def test_the_default_fill_value_is_valid_in_unsigned_data(write_dataset):
    spec = write_dataset(np.uint16([32769, 65535]).view("i2"), {"_Unsigned": "true"}, "a.nc")
    assert_array_equal(read_table(spec).rows[:, 0], [32769, 65535])


@pytest.mark.parametrize("attrs", [{}, {"_FillValue": np.int64(-1)}, {"add_offset": 1.0}], ids=str)
def test_integers_are_not_rounded_silently(write_dataset, attrs):
    ids = 2**60 + np.arange(1000)
    spec = write_dataset(ids, attrs)
    message = get_action_error("table", spec, partitions=1)
    assert f"data.h5:/v[1]: a double cannot hold the integer {2**60 + 1} exactly" in message
    assert "--round-integers" in message
    assert_array_equal(read_table(spec, round_integers=1).rows[:, 0], ids.astype("f8"))
    assert run_action("int64", spec) == ids.tolist()


def test_the_limit_of_exact_integers_depends_on_the_target(write_dataset):
    exact = [-(2**63), -(2**53), 2**53, 2**53 + 2, 2**60]
    assert_array_equal(read_table(write_dataset(np.int64(exact))).rows[:, 0], exact)
    for value in (np.int64(-(2**53) - 1), np.int64(2**63 - 1), np.uint64(2**64 - 1)):
        assert f"the integer {value} exactly" in get_action_error("table", write_dataset([value]))
    spec = write_dataset(np.int32([[1, 2**24, 2**24 + 1]]))
    assert "a float cannot hold the integer 16777217" in get_action_error("triples", spec)
    assert run_action("triples", spec, round_integers=1) == [[1, 2**24, 2**24]]
    spec = write_dataset(np.array([(2**24 + 1, 0)], [("x", "i4"), ("y", "i4")]))
    assert "a float cannot hold the integer 16777217" in get_action_error("points", spec)


def test_matlab_metadata_is_not_read_as_values(write_dataset, tmp_path):
    assert read_table(write_dataset(np.uint64([0, 10]), {"MATLAB_empty": np.uint8(1)}, "a.mat")).rows.size == 0
    write_dataset(np.ones((2, 3)), file="b.mat")
    assert_array_equal(read_table(f"{tmp_path}/*.mat:/v").rows, np.ones((2, 3)))
    assert "MATLAB object" in get_action_error(
        "table", write_dataset(np.uint32([[7, 2, 1]]), {"MATLAB_object_decode": 3})
    )


def test_typed_reads_are_exact_or_fail(write_dataset):
    assert run_action("int64", write_dataset(np.int64([[2**62 + 1, -5], [6, 7]]))) == [2**62 + 1, -5, 6, 7]
    assert run_action("byte-rows", write_dataset(np.int32([[1, 2], [3, 4], [5, 255]])), step=2) == [[1, 2], [5, 255]]
    assert run_action("triples", write_dataset(np.int16([[1, 2, 3]]), {"scale_factor": 0.5})) == [[0.5, 1, 1.5]]
    assert "rows hold 2 values" in get_action_error("triples", write_dataset([[1, 2]]))
    assert "the value 256 does not fit" in get_action_error("byte-rows", write_dataset([256]))
    assert "the value 1.5 does not fit" in get_action_error("int64", write_dataset([1.5]))


def test_strings(write_dataset):
    words = ["one", "", "größe"]
    assert (
        run_action("strings", write_dataset(words, dtype=h5py.string_dtype(), chunks=(2,), compression="gzip")) == words
    )
    assert run_action("strings", write_dataset(np.array([word.encode() for word in words]))) == words
    letters = np.frombuffer(b"ab\0xyz", "S1").reshape(2, 3)
    assert run_action("strings", write_dataset(letters, file="names.nc")) == ["ab", "xyz"]
    assert "holds strings, which cannot be read as numbers" in get_action_error("table", write_dataset(letters))


@pytest.mark.parametrize("text", ["S4", h5py.string_dtype()], ids=["fixed", "varying"])
def test_compound_records_by_struct_and_by_field(write_dataset, text):
    record = [("name", text), ("y", ">i2"), ("spin", [("up", "u1"), ("axis", "f4", 2)]), ("x", "f8")]
    spec = write_dataset(np.array([("ann", 2, (3, (4, 5)), 1.5), ("bo", 7, (8, (9, 10)), 6)], record))
    assert run_action("points", spec) == [[1.5, 2], [6, 7]]
    assert run_action("points", spec, field=["spin.up", "x"]) == [[3, 1.5], [8, 6]]
    assert run_action("strings", spec, field="name") == ["ann", "bo"]
    assert run_action("byte-rows", spec, field="spin") == [[3, 4, 5], [8, 9, 10]]
    assert read_table(spec).names == ["y", "spin.up", "spin.axis[0]", "spin.axis[1]", "x"]
    assert_array_equal(read_table(spec, column=["x", "spin.axis", "1"]).rows, [[1.5, 4, 5, 2], [6, 9, 10, 7]])
    assert "no field z; its fields are name, y, spin.up, spin.axis, x" in get_action_error("int64", spec, field="z")


def test_decoding_attributes_of_a_compound_are_not_ignored(write_dataset):
    records = np.array([(1, 2), (-9, -9)], [("x", "f4"), ("y", "f4")])
    assert "attribute scale_factor cannot be applied" in get_action_error(
        "points", write_dataset(records, {"scale_factor": 2.0})
    )
    spec = write_dataset(records, {"_FillValue": records[1]})
    assert "attribute _FillValue cannot be applied" in get_action_error("table", spec)
    assert run_action("points", spec, raw=1) == [[1, 2], [-9, -9]]


def test_columns_of_a_matrix(write_dataset):
    data = make_random_array((4, 2, 3))
    assert_array_equal(read_table(write_dataset(data), column=["6", "2-4"]).rows, flatten_rows(data)[:, [5, 1, 2, 3]])


def test_the_pytables_sample():
    spec = f"{get_real_data_file('smpl_compound_chunked.h5')}:/CompoundChunked"
    a, c, d, e, f, g = zip(*run_action("samples", spec), strict=True)
    assert (a, c, np.sum(d), g) == ((0, 1, 2, 3, 4, 5), ("Hello!",) * 6, 2700, (109,) * 6)
    assert e == pytest.approx(0.96 * np.arange(6))
    assert np.sum(f) == pytest.approx(153744.555, abs=1e-3)
    assert read_table(spec, column="d_name").rows.sum() == 2700


def test_attributes_on_the_driver(write_dataset):
    attrs = {"units": "K", "fixed": np.bytes_("abc"), "range": np.array([1, 2], ">i2"), "half": np.float16(0.5)}
    spec = write_dataset(np.zeros((4, 2), [("p", "i4")]), {**attrs, "none": h5py.Empty("f4")}, chunks=(2, 2))
    expected_attributes = {"units": ["K"], "fixed": ["abc"], "range": [1, 2], "half": [0.5], "none": []}
    assert run_action("describe", spec) == [[[4, 2], [2, 2], ["p"]], expected_attributes]


def test_reading_takes_no_file_lock(write_dataset, tmp_path, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    spec = write_dataset([1, 2], compression="gzip")
    with open(tmp_path / "data.h5") as locked_file:
        fcntl.flock(locked_file, fcntl.LOCK_EX)
        with pytest.raises(OSError, match="lock"):
            h5py.File(tmp_path / "data.h5")
        assert run_action("int64", spec) == [1, 2]


def test_an_unknown_name_lists_the_datasets(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as f:
        f["a"] = f["group/b"] = [1]
    for name in (":/c", ":/no/c", ":/group", ""):
        assert "its datasets are /a, /group/b" in get_action_error("table", f"{tmp_path}/f.h5{name}")


def test_errors_for_invalid_files_state_the_cause(write_dataset, tmp_path):
    path = tmp_path / "data.h5"
    spec = write_dataset(shape=(4,), dtype="i2", compression=305, allow_unknown_filter=True)
    assert "needs the HDF5 filter 305" in get_action_error("table", spec)
    assert "scale_factor has 2 values" in get_action_error("table", write_dataset([1], {"scale_factor": [1, 2]}))
    assert "starts at 1, but its length is 1" in get_action_error("table", write_dataset([1]) + "[1:]")
    assert "it has 1 axes, and the slab has 2" in get_action_error("table", write_dataset([1]) + "[:,:]")
    for options in ({"fletcher32": True}, {"compression": "gzip"}):
        spec = write_dataset(make_random_array(1000), chunks=(500,), **options)
        with h5py.File(path) as f:
            offset = f["v"].id.get_chunk_info(1).byte_offset
        flip_bit(path, offset + 100)
        assert "is damaged: the chunk at [500]" in get_action_error("table", spec)
    path.write_bytes(path.read_bytes()[:-10])
    assert "data.h5: the file is truncated" in get_action_error("table", spec)
    path.write_bytes(b"\x0e\x03\x13\x01" + bytes(28))
    assert "is an HDF4 file" in get_action_error("table", spec)
    path.write_text("x,y\n")
    assert "not an HDF5" in get_action_error("table", spec)
