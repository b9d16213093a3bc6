"""NetCDF structure, classic files, globs and compression filters, against netCDF4, SciPy and cftime."""

import fcntl
import math
import os

import cftime
import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io
from formats_support import get_action_error, read_table, read_tables, run_action
from numpy.testing import assert_allclose, assert_array_equal

NAN = math.nan
CLASSIC_FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
NO_PLUGINS = {"HDF5_PLUGIN_PRELOAD": "::"}


@pytest.fixture(autouse=True)
def enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def add_variable(group, name, dimensions, values, attributes=None, **options):
    """Also creates those of `dimensions` that `group` lacks."""
    values = np.asarray(values)
    for dimension, length in zip(dimensions, values.shape, strict=True):
        if dimension not in group.dimensions:
            group.createDimension(dimension, length)
    variable = group.createVariable(name, values.dtype, dimensions, **options)
    variable[...] = values
    variable.setncatts(attributes or {})


def write_variable(path, dimensions, values, attributes=None, file_format="NETCDF4", **options):
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        add_variable(file, "v", dimensions, values, attributes, **options)
    return f"{path}:/v"


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_dimensions_are_not_variables(file_format):
    values = np.array([[5.0, 10], [6, 11], [7, 12]])
    with netCDF4.Dataset("f.nc", "w", format=file_format) as file:
        add_variable(file, "depth", ("obs", "depth"), values, {"units": "m", "valid_range": [0, 20]})
        file.title = "casts"
    depth, dimension, absent, unnamed = read_tables(["f.nc:/depth", "f.nc:/obs", "f.nc:/none", "f.nc"])
    assert_array_equal(depth, values)
    assert "only a NetCDF dimension" in dimension
    assert all(message.endswith(" are /depth") for message in (dimension, absent, unnamed))
    assert run_action("describe", "f.nc:/depth") == [[[3, 2], [], []], {"units": ["m"], "valid_range": [0, 20]}]
    assert run_action("describe", "f.nc")[1]["title"] == ["casts"]


def test_unwritten_records_are_missing():
    with netCDF4.Dataset("f.nc", "w") as file:
        file.createDimension("t", None)
        file.createDimension("x", None)
        add_variable(file, "full", ("t", "x"), np.zeros((3, 3)))
        group = file.createGroup("g")
        group.createVariable("corner", ">i2", ("t", "x"), endian="big")[:2, :1] = [[1], [2]]
        group.createVariable("bytes", "i1", ("t",))[:1] = [1]
        group.createVariable("unwritten", "f4", ("t",), fill_value=-1)
        group.createVariable("names", str, ("t",), fill_value="?")[0] = "a"
        pair = np.dtype([("a", "i4"), ("b", "i4")])
        group.createVariable("pairs", file.createCompoundType(pair, "pair"), ("t",))[:1] = np.ones(1, pair)
    with h5py.File("links.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("f.nc", "/g/corner")
    expected = {
        "f.nc:/g/corner": [[1, NAN, NAN], [2, NAN, NAN], [NAN, NAN, NAN]],
        "links.h5:/linked[1:, ::2]": [[2, NAN], [NAN, NAN]],
        "f.nc:/g/bytes": [[1], [NAN], [NAN]],
        "f.nc:/g/unwritten": [[NAN]] * 3,
        "f.nc:/g/pairs[:1]": [[1, 1]],
    }
    for actual, values in zip(read_tables(list(expected)), expected.values(), strict=True):
        assert_array_equal(actual, values)
    assert run_action("strings", "f.nc:/g/names") == ["a", "?", "?"]
    assert "only [1] of its shape [3] was written" in get_action_error("table", "f.nc:/g/pairs")


@pytest.mark.parametrize("file_format", CLASSIC_FORMATS)
def test_classic_record_variables_and_truncation(tmp_path, file_format):
    records = np.arange(7 * 3 * 5, dtype="i2").reshape(7, 3, 5)
    with netCDF4.Dataset("f.nc", "w", format=file_format) as file:
        file.createDimension("t", None)
        add_variable(file, "names", ("n", "length"), np.frombuffer(b"ab\0xyz", "S1").reshape(2, 3))
        add_variable(file, "v", ("t", "y", "x"), records)
        add_variable(file, "t", ("t",), np.arange(7.0))
    assert_array_equal(read_table("f.nc:/v[1::2, 1:, ::2]", ranks=3).rows, records[1::2, 1:, ::2].reshape(3, -1))
    assert run_action("int64", "f.nc:/t") == list(range(7))
    assert run_action("strings", "f.nc:/names") == ["ab", "xyz"]
    content = (tmp_path / "f.nc").read_bytes()
    sizes = range(8, len(content), 7)
    for size in sizes:
        (tmp_path / f"{size}.nc").write_bytes(content[:size])
    for message in read_tables([f"{size}.nc:/v" for size in sizes]):
        assert "the file is truncated" in message


def test_a_classic_file_from_scipy_with_one_unpadded_record_variable():
    values = np.arange(30000, dtype="i2").reshape(-1, 3)
    with scipy.io.netcdf_file("f.cdf", "w") as file:
        file.createDimension("t", None)
        file.createDimension("x", 3)
        file.createVariable("v", "h", ("t", "x"))[:] = values
    whole, column = read_tables(["f.cdf:/v", "f.cdf:/v[:, 2]"])
    assert_array_equal(whole, values)
    assert_array_equal(column, values[:, 2:])


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_opening_uses_no_url_rc_file_or_lock(tmp_path, monkeypatch, file_format):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    write_variable("f.nc", ("t",), [1.0, 2.0], file_format=file_format)
    (tmp_path / "file:").mkdir()
    path = (tmp_path / "f.nc").rename(tmp_path / "file:" / "back\\slash#mode=bytes.nc")
    # Opening a FIFO that has no writer would block.
    for name in (".ncrc", ".daprc", ".dodsrc"):
        os.mkfifo(tmp_path / name)
    with open(path) as locked_file:
        fcntl.flock(locked_file, fcntl.LOCK_EX)
        assert run_action("int64", f"file://{path.name}:/v") == [1, 2]


def test_joined_files_must_have_equal_dimensions_and_units():
    square = np.ones((1, 2, 2))
    cases = {
        "order": (("t", "x", "y"), square, "K", "(t = 1, x = 2, y = 2), but those of"),
        "name": (("member", "y", "x"), square, "K", "its dimensions are (member = 1"),
        "size": (("t", "y", "x"), np.ones((1, 3, 2)), "K", "its dimensions are (t = 1, y = 3"),
        "units": (("t", "y", "x"), square, "degC", "its units are 'degC', but those of"),
        "no-units": (("t", "y", "x"), square, "", "its units are not set"),
    }
    write_variable("first.nc", ("t", "y", "x"), square, {"units": "K"})
    write_variable("same.nc", ("t", "y", "x"), np.ones((2, 2, 2)), {"units": "K "}, "NETCDF3_CLASSIC")
    for name, (dimensions, values, units, _) in cases.items():
        write_variable(f"{name}.nc", dimensions, values, {"units": units})
    same, *messages = read_tables([f"first.nc,{name}.nc:/v[:, :2]" for name in ["same", *cases]])
    assert_array_equal(same, np.ones((3, 4)))
    for message, (*_, cause) in zip(messages, cases.values(), strict=True):
        assert cause in message


def test_joined_files_must_share_their_grid():
    grids = {"a": np.array([0.1, 0.2]), "b": np.float32([0.1, 0.2]), "c": np.array([0.2, 0.1])}
    for name, latitudes in grids.items():
        with netCDF4.Dataset(f"{name}.nc", "w") as file:
            add_variable(file, "v", ("t", "lat"), [[1.0, 2.0]])
            add_variable(file, "lat", ("lat",), latitudes)
    same, flipped = read_tables(["[ab].nc:/v", "[ac].nc:/v"])
    assert_array_equal(same, [[1, 2], [1, 2]])
    assert "its coordinate lat[0] is 0.2" in flipped


def write_labelled_table(path, labels, attributes, kind):
    """Writes `/v`, with one row of ones and `labels` along its second axis."""
    labels, row = np.array(labels), np.ones((1, len(labels)))
    is_text = labels.dtype.kind == "U"
    if kind == "scale":
        with h5py.File(path, "w") as file:
            file["v"], file["s"] = row, labels.astype(h5py.string_dtype()) if is_text else labels
            file["s"].attrs.update(attributes)
            file["s"].make_scale()
            file["v"].dims[1].attach_scale(file["s"])
        return
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_DATA" if kind == "classic" else "NETCDF4") as file:
        dimension = "station" if kind == "auxiliary" else "s"
        add_variable(file, "v", ("t", dimension), row, {"coordinates": "absent s"} if kind == "auxiliary" else {})
        if is_text and kind == "classic":
            add_variable(file, "s", ("s", "length"), labels.astype("S").view("S1").reshape(len(labels), -1))
        else:
            add_variable(file, "s", (dimension,), labels, attributes)


@pytest.mark.parametrize("kind", ["netcdf4", "classic", "auxiliary", "scale"])
def test_joined_files_must_share_their_labels_and_coordinate_units(kind):
    metres, days = {"units": "m"}, {"units": "days since 2000-01-01"}
    cases = [
        (["Oslo", "Rome"], {}, ["Oslo  ", "Rome"], {}, None),
        (["Oslo", "Rome"], {}, ["Rome", "Oslo"], {}, "its coordinate s[0] is 'Rome', but that of"),
        ([1, 2], {}, ["a", "b"], {}, "its coordinate s[0] is 'a'"),
        ([1, 2], metres, [1.0, 2.0], metres, None),
        ([1, 2], {}, [2, 1], {}, "its coordinate s[0] is 2,"),
        ([1, 2], metres, [1, 2], {"units": "km"}, "coordinate s: its units are 'km', but those of"),
        ([0, 2**60], {}, [0, 2**60 + 1], {}, f"its coordinate s[1] is {2**60 + 1},"),
        ([0.0, 5e6, 5e6 + 1], {}, [0.0, 5e6 + 1, 5e6], {}, "its coordinate s[1] is 5000001,"),
        ([0, 1e-6, 1000.1], {}, np.float32([0, 1e-6, 1000.1]), {}, None),
        ([1, 2], {}, [1, 2], {"scale_factor": 0.5}, "its coordinate s[0] is 0.5,"),
        ([1, 2], {}, [2, 4], {"scale_factor": 0.5}, None),
        ([1, 2], days, [0, 24], {"units": "hours since 2000-01-02"}, None),
        ([1, 2], days, [1, 2], {"units": "days since 2000-01-02"}, "its coordinate s[0] is 2,"),
    ]
    for index, case in enumerate(cases):
        write_labelled_table(f"{index}-a.h5", *case[:2], kind)
        write_labelled_table(f"{index}-b.h5", *case[2:4], kind)
    results = read_tables([f"{index}-?.h5:/v" for index in range(len(cases))])
    for actual, (labels, *_, cause) in zip(results, cases, strict=True):
        if cause:
            assert cause in actual
        else:
            assert_array_equal(actual, np.ones((2, len(labels))))


def test_a_coordinate_is_compared_with_the_first_file_that_has_it():
    write_variable("a.nc", ("t", "s"), [[1.0, 1.0]])
    write_labelled_table("b.nc", [1, 2], {}, "netcdf4")
    write_labelled_table("c.h5", [2, 1], {}, "scale")
    assert_array_equal(read_table("a.nc,b.nc:/v").rows, np.ones((2, 2)))
    assert "b.nc is 1" in get_action_error("table", "a.nc,b.nc,c.h5:/v")


def test_scales_of_the_first_axis_and_dangling_scales_are_ignored():
    for index in range(2):
        with h5py.File(f"{index}.h5", "w") as file, h5py.File(f"copy-{index}.h5", "w") as copy:
            file["v"], file["t"], file["s"] = [[1.0, 2.0]], [index], [3, 4]
            for axis, name in enumerate("ts"):
                file[name].make_scale()
                file["v"].dims[axis].attach_scale(file[name])
            file.copy("v", copy)
    for actual in read_tables(["?.h5:/v", "copy-?.h5:/v"]):
        assert_array_equal(actual, [[1, 2], [1, 2]])


def test_time_units_are_converted_as_cftime_does():
    reference = "days since 1500-02-01"
    all_units = [
        "hours since 2000-03-01 06:30:00",
        "Minutes since 1-1-1 0:0:0.0",
        "seconds since 1970-01-01T00:00:00Z",
        "days since 1901-02-28 12:00:00 -06:00",
        "milliseconds since 1582-10-15 00:00:00.25 UTC",
    ]
    calendars = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
    values = np.array([0.0, 1, 100000])
    for calendar in calendars:
        for index, units in enumerate([reference, *all_units]):
            write_variable(f"{calendar}-{index}.nc", ("t",), values, {"units": units, "calendar": calendar})
    for calendar, actual in zip(calendars, read_tables([f"{name}-?.nc:/v" for name in calendars]), strict=True):
        dates = np.concatenate([cftime.num2date(values, units, calendar) for units in [reference, *all_units]])
        assert_allclose(actual[:, 0], cftime.date2num(dates, reference, calendar), rtol=1e-15, err_msg=calendar)


def test_time_of_day_and_zone_syntax():
    minutes_by_origin = {
        "2000": 0,
        "2000-1-2 gmt": 1440,
        "2000-01-01T06Z": 360,
        "2000-01-01  06:30 +0530": 60,
        "2000-01-01 06:30 530": 60,
        "2000-01-01 06:30-1": 450,
        "2000-01-01 00:00:07.5000000000000": 0.125,
    }
    invalid_origins = [
        "2000-",
        "2000-01-01 06:",
        "2000-01-01 +01",
        "2000-01-01 06:30 +5:3",
        "2000-1-1 0:0:0.0000000001",
    ]
    write_variable("first.nc", ("t",), [0.0], {"units": "minutes since 2000-01-01"})
    origins = [*minutes_by_origin, *invalid_origins]
    specs = [write_variable(f"{i}.nc", ("t",), [0.0], {"units": f"s since {text}"}) for i, text in enumerate(origins)]
    for origin, actual in zip(origins, read_tables([f"first.nc,{spec}" for spec in specs]), strict=True):
        if origin in invalid_origins:
            assert "a valid date" in actual, origin
        else:
            assert actual[1, 0] == minutes_by_origin[origin], origin


def test_converted_times_keep_missing_values_and_exact_integers():
    write_variable("0.nc", ("t",), [0, 1], {"units": "nanoseconds since 1970-01-01", "calendar": "gregorian"})
    write_variable("1.nc", ("t",), [1, -1], {"units": "nanoseconds since 2020-01-01"}, fill_value=-1)
    origin = int(np.datetime64("2020-01-01", "ns").astype("i8"))
    assert run_action("int64", "?.nc:/v") == [0, 1, origin + 1, -1]
    assert run_action("int64", "?.nc:/v", raw=1) == [0, 1, 1, -1]
    assert "--round-integers" in get_action_error("table", "?.nc:/v")
    assert_array_equal(read_table("?.nc:/v", round_integers=1).rows[:, 0], [0, 1, origin, NAN])
    write_variable("0.nc", ("t",), [0], {"units": "days since 2020-01-01"})
    write_variable("1.nc", ("t",), [6], {"units": "hours since 2020-01-01", "scale_factor": 2})
    assert_array_equal(read_table("?.nc:/v").rows[:, 0], [0, 0.5])
    write_variable("1.nc", ("t",), [12], {"units": "hours since 2020-01-01"})
    assert "the value 0.5 does not fit" in get_action_error("int64", "?.nc:/v")


def test_time_bounds_inherit_the_units_of_their_coordinate():
    for day in (1, 3):
        with netCDF4.Dataset(f"{day}.nc", "w") as file:
            add_variable(file, "t", ("t",), [0.5], {"units": f"days since 2000-01-0{day}", "bounds": "t_bounds"})
            add_variable(file, "t_bounds", ("t", "side"), [[0.0, 1.0]])
    assert_array_equal(read_table("?.nc:/t_bounds").rows, [[0, 1], [2, 3]])


def test_times_that_cannot_be_converted_are_errors():
    write_variable("first.nc", ("t",), [0.0], {"units": "days since 2000-01-01"})
    cases = [
        ({"units": "days since 2000-01-01", "calendar": "365_day"}, "its calendar is noleap"),
        ({"units": "months since 2000-01-01"}, "a unit of fixed length"),
        ({"units": "days since 2001-02-29"}, "a valid date"),
        ({"units": "days since 20000103"}, "a valid date"),
        ({"units": "days"}, "its units are 'days'"),
    ]
    specs = ["first.nc," + write_variable(f"{i}.nc", ("t",), [0.0], case[0]) for i, case in enumerate(cases)]
    for message, (_, cause) in zip(read_tables(specs), cases, strict=True):
        assert cause in message


@pytest.mark.parametrize("compression", ["lzf", "zstd", "bzip2", "blosc_lz", "blosc_lz4", "blosc_zlib", "blosc_zstd"])
def test_compression_filters_need_no_plugin(tmp_path, compression):
    values = np.arange(8000.0).reshape(2000, 4) // 700
    if compression == "lzf":
        with h5py.File("f.nc", "w") as file:
            file.create_dataset("v", data=values, chunks=(900, 4), compression="lzf", shuffle=True)
    else:
        write_variable("f.nc", ("t", "x"), values, compression=compression, chunksizes=(900, 4))
    with h5py.File("f.nc") as source, h5py.File("virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(values.shape, "f8")
        layout[...] = h5py.VirtualSource(source["v"])
        file.create_virtual_dataset("v", layout)
        chunk = source["v"].id.get_chunk_info(1)
    specs = ["f.nc:/v", "virtual.h5:/v"]
    for actual in read_tables(specs, env=NO_PLUGINS):
        assert_array_equal(actual, values)
    content = bytearray((tmp_path / "f.nc").read_bytes())
    content[chunk.byte_offset : chunk.byte_offset + chunk.size] = b"\xff" * chunk.size
    (tmp_path / "f.nc").write_bytes(content)
    for message in read_tables(specs, env=NO_PLUGINS):
        assert "is damaged" in message
