"""Variables that netCDF4 and h5py write under random options are read as those libraries read them, or rejected.

REKINDLE_ROUND_TRIP_SEEDS sets the number of seeds.
"""

import math
import os
import random

import h5py
import netCDF4
import numpy as np
import pytest
from formats_support import read_tables

SEED_COUNT = int(os.environ.get("REKINDLE_ROUND_TRIP_SEEDS", "60"))
SEEDS_PER_PROCESS = 20
CLASSIC_TYPES = ["i1", "i2", "i4", "f4", "f8"]
ALL_TYPES = [*CLASSIC_TYPES, "u1", "u2", "u4", "i8", "u8"]
FORMAT_TYPES = {
    "NETCDF4": ALL_TYPES,
    "NETCDF4_CLASSIC": CLASSIC_TYPES,
    "NETCDF3_CLASSIC": CLASSIC_TYPES,
    "NETCDF3_64BIT_OFFSET": CLASSIC_TYPES,
    "NETCDF3_64BIT_DATA": ALL_TYPES,
}


def make_values(rng, shape, dtype):
    """Mostly small numbers, which the attributes of `choose_attributes` refer to, and some of any magnitude."""
    generator = np.random.default_rng(rng.getrandbits(32))
    values = generator.integers(0, 20, shape).astype(dtype)
    if rng.random() < 0.7:
        return values
    if values.dtype.kind == "f":
        large_values = generator.normal(0, 1e4, shape).astype(dtype)
    else:
        large_values = generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    return np.where(generator.random(shape) < 0.3, large_values, values)


def choose_attributes(rng, dtype):
    scalar_type = np.dtype(dtype).type
    attributes = {}
    if rng.random() < 0.2:
        attributes["missing_value"] = np.array(rng.choice([[3], [3, 4]]), dtype)
    if rng.random() < 0.3:
        limits = {"valid_min": scalar_type(2), "valid_max": scalar_type(17), "valid_range": np.array([1, 15], dtype)}
        attributes.update([rng.choice(list(limits.items()))])
    if rng.random() < 0.3:
        packing_type = rng.choice([np.float32, np.float64])
        packing = [("scale_factor", packing_type(0.01)), ("add_offset", packing_type(273.15))]
        attributes.update(rng.sample(packing, rng.randint(1, 2)))
    if dtype[0] == "i" and rng.random() < 0.2:
        attributes["_Unsigned"] = "true"
    return attributes


def choose_netcdf4_options(rng, lengths):
    options = {"endian": rng.choice(["native", "little", "big"])}
    if lengths and rng.random() < 0.7:
        options["compression"] = rng.choice([None, "zlib", "zstd", "bzip2"])
        options["shuffle"] = rng.random() < 0.5
        options["fletcher32"] = rng.random() < 0.3
        options["chunksizes"] = [rng.randint(1, length) for length in lengths]
    return options


def add_netcdf_variable(rng, group, name, lengths, unlimited_names):
    file_format = group.data_model
    dimensions = rng.sample(sorted(lengths), rng.randint(0, 3))
    if file_format != "NETCDF4":
        dimensions.sort(key=lambda dimension: dimension not in unlimited_names)
    dtype = rng.choice(FORMAT_TYPES[file_format])
    options = {}
    if file_format.startswith("NETCDF4"):
        options = choose_netcdf4_options(rng, [lengths[dimension] for dimension in dimensions])
    # netCDF4 masks the default fill value of bytes, which the NetCDF User's Guide advises against.
    if dtype[1] == "1" or rng.random() < 0.4:
        options["fill_value"] = math.nan if dtype[0] == "f" and rng.random() < 0.5 else 7
    byte_order = {"little": "<", "big": ">"}.get(options.get("endian"), "=")
    variable = group.createVariable(name, byte_order + dtype, dimensions, **options)
    attributes = choose_attributes(rng, dtype)
    if byte_order == ">" and not dimensions:
        attributes.pop("_Unsigned", None)  # netCDF4 swaps the bytes of such a scalar
    variable.setncatts(attributes)
    variable.set_auto_maskandscale(False)
    # What the unwritten elements of an _Unsigned variable mean depends on the reader, unless it has a _FillValue.
    may_be_partial = "fill_value" in options or "_Unsigned" not in attributes
    shape = [lengths[dimension] for dimension in dimensions]
    shape = [rng.randint(0, length) if may_be_partial and rng.random() < 0.2 else length for length in shape]
    if 0 not in shape:
        variable[tuple(slice(length) for length in shape) or ...] = make_values(rng, shape, dtype)


def write_netcdf_file(rng, path):
    """Returns the names of the variables."""
    file_format = rng.choice(["NETCDF4", "NETCDF4", *FORMAT_TYPES])
    lengths = {name: rng.randint(1, 9) for name in ("time", "x", "y", "z")}
    unlimited_names = rng.sample(sorted(lengths), rng.randint(0, 2 if file_format == "NETCDF4" else 1))
    names = []
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        for name, length in lengths.items():
            file.createDimension(name, None if name in unlimited_names else length)
        groups = [file, file.createGroup("a/b")] if file_format == "NETCDF4" else [file]
        for name in rng.sample(["u", "v", "w", "größe", "x"], rng.randint(1, 5)):
            group = rng.choice(groups)
            add_netcdf_variable(rng, group, name, lengths, unlimited_names)
            names.append(f"{group.path.rstrip('/')}/{name}")
    return names


def write_hdf5_file(rng, path):
    """Returns the names of the datasets."""
    names = rng.sample(["/u", "/v", "/a/w", "/a/b/x"], rng.randint(1, 4))
    with h5py.File(path, "w", libver=rng.choice(["earliest", "latest"]), userblock_size=rng.choice([0, 512])) as file:
        for name in names:
            shape = [rng.randint(1, 9) for _ in range(rng.randint(0, 3))]
            dtype = rng.choice([*ALL_TYPES, "f2"])
            options = {"fillvalue": rng.choice([None, 7])}
            if shape and rng.random() < 0.7:
                options["chunks"] = tuple(rng.randint(1, length) for length in shape)
                options["maxshape"] = [rng.choice([None, length]) for length in shape]
                options["compression"] = rng.choice([None, "gzip", "lzf"])
                options["shuffle"] = rng.random() < 0.5
                options["fletcher32"] = rng.random() < 0.3
            dataset = file.create_dataset(name, shape, rng.choice("<>") + dtype, **options)
            written = [rng.choice([length, length, rng.randint(1, length)]) for length in shape]
            with np.errstate(over="ignore"):
                dataset[tuple(slice(length) for length in written)] = make_values(rng, written, dtype)
    return names


def read_all_elements(variable):
    """libnetcdf 4.10 misplaces values when one read passes the written end of an inner unlimited dimension."""
    if not any(dimension.isunlimited() for dimension in variable.get_dims()[1:]) or variable.size == 0:
        return np.ma.asarray(variable[...])
    elements = [variable[tuple(slice(i, i + 1) for i in index)] for index in np.ndindex(variable.shape)]
    return np.ma.concatenate(elements).reshape(variable.shape)


def read_netcdf_variable(path, name):
    """Returns the unpacked values, the stored values under the same mask, and the tolerance of the former."""
    with netCDF4.Dataset(path) as file:
        variable = file[name]
        values = read_all_elements(variable)
        variable.set_auto_maskandscale(False)
        stored = read_all_elements(variable).data
        if "_Unsigned" in variable.ncattrs():
            stored = stored.view(stored.dtype.str.replace("i", "u"))
        tolerance = 0
        if {"scale_factor", "add_offset"} & set(variable.ncattrs()):
            # NumPy may round each step to single precision.
            tolerance = 2e-7 * (273.15 + np.abs(values.astype("f8").filled(0)))
        return values, np.ma.array(stored, mask=np.ma.getmaskarray(values)), tolerance


def read_hdf5_dataset(path, name):
    with h5py.File(path) as file:
        values = np.ma.asarray(file[name][()])
        return values, values, 0


def choose_slab(rng, shape):
    if 0 in shape or rng.random() < 0.6:
        return ()
    begins = [rng.randrange(length) for length in shape[: rng.randint(1, len(shape))]]
    return tuple(slice(begin, begin + rng.randint(1, 9), rng.randint(1, 3)) for begin in begins)


def check_result(spec, actual, expected, stored, tolerance):
    if stored.dtype.kind in "iu" and any(int(float(value)) != value for value in stored.compressed().tolist()):
        assert "--round-integers" in actual, spec
    elif expected.size == 0 and len(expected) > 0:
        assert "have no elements" in actual, spec
    else:
        assert not isinstance(actual, str), actual
        assert len(actual) == len(expected), spec
        values = expected.astype("f8").filled(math.nan).ravel()
        is_equal = np.isclose(actual.ravel(), values, rtol=0, atol=tolerance.filled(0).ravel(), equal_nan=True)
        assert is_equal.all(), f"{spec}: read {actual.ravel()}, expected {values}"


@pytest.mark.parametrize("first_seed", range(0, SEED_COUNT, SEEDS_PER_PROCESS))
@pytest.mark.parametrize(
    ("extension", "write_file", "read_values"),
    [("nc", write_netcdf_file, read_netcdf_variable), ("h5", write_hdf5_file, read_hdf5_dataset)],
    ids=["netCDF4", "h5py"],
)
def test_variables_are_read_equal_or_rejected(tmp_path, extension, write_file, read_values, first_seed):
    cases = {}
    for seed in range(first_seed, first_seed + SEEDS_PER_PROCESS):
        rng = random.Random(seed)
        path = tmp_path / f"{seed}.{extension}"
        for name in write_file(rng, path):
            values, stored, tolerance = read_values(path, name)
            arrays = np.ma.atleast_1d(values, stored, np.broadcast_to(tolerance, values.shape))
            slab = choose_slab(rng, arrays[0].shape)
            slab_text = ",".join(f"{axis.start}:{axis.stop}:{axis.step}" for axis in slab)
            cases[f"{path}:{name}" + (f"[{slab_text}]" if slab else "")] = [array[slab] for array in arrays]
    for (spec, arrays), actual in zip(cases.items(), read_tables(list(cases)), strict=True):
        check_result(spec, actual, *arrays)
