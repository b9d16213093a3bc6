"""Virtual datasets, external links and external raw storage: values, failures and checkpoints."""

import resource

import h5py
import numpy as np
import pytest
from formats_support import get_action_error, read_table, read_tables, run_action
from harness import run
from numpy.testing import assert_array_equal

UNLIMITED = h5py.h5s.UNLIMITED


@pytest.fixture(autouse=True)
def enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def descriptor_limit():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def write_source(path, data, name="v", **options):
    with h5py.File(path, "w") as file:
        file.create_dataset(name, data=data, **options)


def write_link(path, target_path):
    with h5py.File(path, "w") as file:
        file["v"] = h5py.ExternalLink(target_path, "v")


def write_virtual(path, shape, mappings, dtype="f8", fill_value=None, maxshape=None):
    """`mappings` holds pairs of an index into the dataset and an `h5py.VirtualSource`."""
    layout = h5py.VirtualLayout(shape, dtype, maxshape=maxshape)
    for index, source in mappings:
        layout[index] = source
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("v", layout, fillvalue=fill_value)
    return f"{path}:/v"


def write_alias(path, source_path, shape, **options):
    return write_virtual(path, shape, [(..., h5py.VirtualSource(source_path, "v", shape))], **options)


def read_with_h5py(path):
    with h5py.File(path) as file:
        return file["v"][()]


def test_mappings_match_the_library(tmp_path):
    (tmp_path / "data").mkdir()
    values = np.arange(60).reshape(10, 6)
    write_source("data/a.h5", values.astype(">i2"), chunks=(3, 4), compression="gzip")
    write_source("data/100%.h5", -values[:2].ravel().astype("f4"))
    write_source("data/scalar.h5", 42)
    first = h5py.VirtualSource("a.h5", "v", (10, 6))
    write_virtual("data/inner.h5", (4, 6), [(np.s_[1:3], first[4:6])], "i4", fill_value=7)
    mappings = [
        (np.s_[0:10:2, :3], first[5:, ::2]),
        (np.s_[1:5:2], h5py.VirtualSource("100%%.h5", "v", (12,))),
        (np.s_[10:14], h5py.VirtualSource("inner.h5", "v", (4, 6))),
        (np.s_[14, 5], h5py.VirtualSource("/moved/scalar.h5", "v", ())),
    ]
    spec = write_virtual("data/outer.h5", (15, 6), mappings, fill_value=-0.5)
    expected = np.full((15, 6), -0.5)
    expected[0:10:2, :3] = values[5:, ::2]
    expected[1:5:2] = -values[:2]
    expected[10:14] = 7
    expected[11:13] = values[4:6]
    expected[14, 5] = 42
    whole, slab = read_tables([spec, spec + "[1::3, 1::2]"], ranks=3)
    assert_array_equal(whole, expected)
    assert_array_equal(slab, expected[1::3, 1::2])


def test_virtual_strings_and_scalars():
    write_source("words.h5", ["a", "bc"], dtype=h5py.string_dtype())
    mappings = [(np.s_[1:], h5py.VirtualSource("words.h5", "v", (2,)))]
    assert run_action("strings", write_virtual("v.h5", (3,), mappings, h5py.string_dtype())) == ["", "a", "bc"]
    write_source("scalar.h5", 42.0)
    assert run_action("int64", write_alias("v.h5", "scalar.h5", ())) == [42]


def test_more_sources_than_descriptors(descriptor_limit):
    count = 1500
    for index in range(count):
        write_source(f"s{index}.h5", np.full((2, 1), index + 1.0))
    sources = [h5py.VirtualSource(f"s{index}.h5", "v", (2, 1), maxshape=(None, 1)) for index in range(count)]
    rows = write_virtual("rows.h5", (2 * count, 1), [(np.s_[2 * i : 2 * i + 2], sources[i]) for i in range(count)])
    mappings = [(np.s_[:UNLIMITED, i : i + 1], sources[i][:UNLIMITED]) for i in range(count)]
    columns = write_virtual("columns.h5", (2, count), mappings, maxshape=(None, count))
    expected = np.arange(count) + 1.0
    assert_array_equal(read_table(rows).rows[:, 0], expected.repeat(2))
    assert_array_equal(read_table(columns).rows, [expected, expected])


def test_unreadable_sources_are_errors(tmp_path):
    write_source("renamed.h5", np.ones((4, 2)), name="other")
    write_source("short.h5", np.ones((3, 2)))
    write_source("wide.h5", np.ones((4, 3)))
    write_source("truncated.h5", np.ones((4, 2)))
    (tmp_path / "truncated.h5").write_bytes((tmp_path / "truncated.h5").read_bytes()[:-8])
    write_source("filtered.h5", None, shape=(4, 2), dtype="f8", compression=305, allow_unknown_filter=True)
    write_link("link.h5", "frames-1.h5")
    write_alias("nested.h5", "frames-2.h5", (4, 2))
    write_alias("cycle.h5", "./cycle.h5", (4, 2))
    write_source("raw.h5", np.ones((4, 2)), external=[("raw.bin", 0, 64)])
    (tmp_path / "raw.bin").write_bytes(bytes(32))
    (tmp_path / "text.h5").write_text("1,2\n")
    causes = {
        "absent.h5": "source file absent.h5 is missing",
        "renamed.h5": "has no dataset v; its datasets are /other",
        "short.h5": "has the shape [3, 2], but the mapping expects 8 elements",
        "wide.h5": "has the shape [4, 3]",
        "truncated.h5": "the file is truncated",
        "filtered.h5": "needs the HDF5 filter 305",
        "link.h5": "broken link to frames-1.h5",
        "nested.h5": "source file frames-2.h5 is missing",
        "cycle.h5": "is its own source",
        "raw.h5": "raw.bin is truncated: it has 32 bytes, expected 64",
        "text.h5": "not an HDF5",
    }
    specs = [write_alias(f"to-{name}", name, (4, 2)) for name in causes]
    for message, cause in zip(read_tables(specs), causes.values(), strict=True):
        assert cause in message
    mappings = [(np.s_[:2], h5py.VirtualSource("short.h5", "v", (4, 2))[2:])]
    assert "expects at least [4, 2]" in get_action_error("table", write_virtual("v.h5", (2, 2), mappings))


def test_a_source_may_gain_rows():
    write_source("grown.h5", np.arange(10).reshape(5, 2))
    assert_array_equal(read_table(write_alias("v.h5", "grown.h5", (2, 2))).rows, [[0, 1], [2, 3]])


def test_a_source_of_another_type_is_converted_exactly():
    write_source("ids.h5", np.array([-1, -(2**60), 2**60 + 1], ">i8"))
    spec = write_alias("v.h5", "ids.h5", (3,))
    assert_array_equal(read_table(spec + "[:2]").rows[:, 0], [-1, -(2**60)])
    assert f"the integer {2**60 + 1} exactly" in get_action_error("table", spec)
    assert read_table(spec, round_integers=1).rows[2, 0] == 2**60
    assert "does not fit" in get_action_error("table", write_alias("v.h5", "ids.h5", (3,), dtype="i4"))


def test_unlimited_mappings_follow_their_sources():
    mappings = [
        (np.s_[offset:UNLIMITED:2], h5py.VirtualSource(f"s{offset}.h5", "v", (1,), maxshape=(None,))[:UNLIMITED])
        for offset in (0, 1)
    ]
    spec = write_virtual("v.h5", (2,), mappings, maxshape=(None,))
    write_source("s0.h5", [0, 2, 4])
    write_source("s1.h5", [1, 3])
    assert run_action("int64", spec) == read_with_h5py("v.h5").tolist() == [0, 1, 2, 3, 4]
    write_source("s1.h5", [1])
    assert "s1.h5:v has the shape [1], but the mapping expects at least [2]" in get_action_error("int64", spec)


def test_a_gap_in_a_file_name_pattern_is_an_error(tmp_path):
    with h5py.File("v.h5", "w") as file:
        space = h5py.h5s.create_simple((0,), (UNLIMITED,))
        space.select_hyperslab((0,), (UNLIMITED,), (2,), (2,))
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_virtual(space, b"f-%b.h5", b"v", h5py.h5s.create_simple((2,)))
        h5py.h5d.create(file.id, b"v", h5py.h5t.NATIVE_INT64, space, dcpl=creation)
    for block in range(3):
        write_source(f"f-{block}.h5", [2 * block, 2 * block + 1])
    assert run_action("int64", "v.h5:/v") == read_with_h5py("v.h5").tolist() == list(range(6))
    (tmp_path / "f-1.h5").unlink()
    assert "source file f-1.h5 is missing" in get_action_error("int64", "v.h5:/v")


def test_sources_are_found_through_the_prefix_variable(tmp_path):
    (tmp_path / "frames").mkdir()
    write_source("frames/s.h5", [1, 2])
    spec = write_alias("v.h5", "s.h5", (2,))
    assert run_action("int64", spec, env={"HDF5_VDS_PREFIX": "${ORIGIN}/frames"}) == [1, 2]
    assert "s.h5 is missing" in get_action_error("int64", spec, env={"HDF5_VDS_PREFIX": "elsewhere"})


def test_external_raw_storage(tmp_path):
    write_source("v.h5", np.arange(6), external=[("a.bin", 8, 16), ("b.bin", 0, h5py.h5f.UNLIMITED)])
    assert run_action("int64", "v.h5:/v") == list(range(6))
    (tmp_path / "b.bin").write_bytes(bytes(31))
    assert "b.bin is truncated: it has 31 bytes, expected 32" in get_action_error("int64", "v.h5:/v")
    (tmp_path / "a.bin").unlink()
    assert "external raw storage is missing" in get_action_error("int64", "v.h5:/v")


@pytest.mark.parametrize(
    ("named_file", "changed_file"),
    [
        ("outer-link.h5", "inner-link.h5"),
        ("outer-link.h5", "source.h5"),
        ("outer-virtual.h5", "inner-virtual.h5"),
        ("outer-virtual.h5", "source.h5"),
        ("raw.h5", "raw.bin"),
    ],
)
def test_a_changed_linked_file_is_rejected(named_file, changed_file):
    points = np.random.default_rng(0).normal(size=(100, 2))
    write_source("source.h5", points)
    write_link("inner-link.h5", "source.h5")
    write_link("outer-link.h5", "inner-link.h5")
    write_alias("inner-virtual.h5", "outer-link.h5", points.shape)
    write_alias("outer-virtual.h5", "inner-virtual.h5", points.shape)
    write_source("raw.h5", points, external=[("raw.bin", 0, points.nbytes)])
    spec = f"{named_file}:/v"
    command = ["rekindle", "kmeans", "--input", spec, "--k", 2, "--init", "first", "--checkpoint-dir", "checkpoints"]
    run(*command)
    run(*command)
    assert f"{changed_file} has changed" in get_action_error("table-after-touch", spec, touch=changed_file)
    assert changed_file in run(*command, status=2).err
