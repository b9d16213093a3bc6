"""Format identification, decompression and character encodings, with files from independent writers."""

import bz2
import gzip
import io
import json
import lzma
import random
import sqlite3
import subprocess
import tarfile
import zipfile

import h5py
import netCDF4
import numpy as np
import pytest
from compression import zstd
from harness import run

LINES = [b"%s step %d\n" % (b"ERROR" if index % 4 == 0 else b"INFO", index**3) for index in range(20_000)]
LOG = b"".join(LINES)
ERROR_COUNT = len(LINES) // 4


def compress_lz4(data):
    return subprocess.run(["lz4", "-c", "-B4"], input=data, capture_output=True, check=True, timeout=60).stdout


COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
    "zstd": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
    "lz4": compress_lz4,
}


def write_file(path, content):
    path.write_bytes(content)
    return path


def count_matches(path, pattern="^ERROR", **options):
    arguments = ["grep", "--input", path, "--pattern", pattern, "--partitions", 3, "--json"]
    return json.loads(run("rekindle", *arguments, **options).out)["result"]["count"]


def get_grep_error(path, partition_count=3):
    return run("rekindle", "grep", "--input", path, "--pattern", "E", "--partitions", partition_count, status=2).err


@pytest.mark.parametrize("name", COMPRESSORS)
def test_compressed_text_is_read_whole(tmp_path, name):
    compress = COMPRESSORS[name]
    compressed = compress(LOG)
    write_file(tmp_path / "1-single", compressed)
    write_file(tmp_path / "2-empty", compress(b""))
    write_file(tmp_path / "3-members", compress(LOG[:1001]) + compress(b"") + compress(LOG[1001:]))
    write_file(tmp_path / "4-twice", compress(compressed))
    write_file(tmp_path / "5-inside-gzip", gzip.compress(compressed))
    write_file(tmp_path / "6-utf16", compress(LOG.decode().encode("utf-16")))
    run("rekindle", "grep", "--input", tmp_path, "--pattern", "step", "--output", tmp_path / ".output")
    assert b"".join(part.read_bytes() for part in sorted(tmp_path.glob(".output/part-*"))) == 5 * LOG


@pytest.mark.parametrize("name", COMPRESSORS)
def test_corrupt_compressed_text_is_rejected(tmp_path, name):
    compressed = COMPRESSORS[name](LOG)

    def flip_byte(offset):
        corrupted = bytearray(compressed)
        corrupted[offset] ^= 0x55
        return corrupted

    corrupt_files = {
        "header-only": compressed[:20],
        "half": compressed[: len(compressed) // 2],
        "last-byte-missing": compressed[:-1],
        "flipped-data": flip_byte(len(compressed) // 2),
        "flipped-trailer": flip_byte(-8 if name == "gzip" else -3),
        "appended-text": compressed + b"ERROR appended\n",
        "second-member-truncated": compressed + compressed[:3],
        "corrupted-inner-layer": gzip.compress(compressed[:-1]),
    }
    for corruption, content in corrupt_files.items():
        assert corruption in get_grep_error(write_file(tmp_path / corruption, content))


def test_workers_load_the_decompressor(tmp_path):
    for name, compress in COMPRESSORS.items():
        write_file(tmp_path / name, compress(LOG))
    assert count_matches(tmp_path, ranks=3) == len(COMPRESSORS) * ERROR_COUNT


def test_text_that_resembles_a_binary_format_is_read(tmp_path):
    prefixes = [b"BZh91AY&SY and more", b"PAR1", b"PK", b"CDF\x01hive\x01fields", b"SQLite format 3", b"]"]
    prefixes += [b"\x1b[31mcaf\xe9\x1b[0m\x07\x08", b"crash" + bytes(5000) + b"restart", b"x" * 257 + b"ustar"]
    for index, prefix in enumerate(prefixes):
        write_file(tmp_path / str(index), prefix + b"\nERROR\n")
    assert count_matches(tmp_path) == len(prefixes)


@pytest.mark.parametrize("nul_count", [1, 100, 4095, 4096, 2**20])
def test_leading_nul_bytes_are_skipped(tmp_path, nul_count):
    nul_prefix = bytes(nul_count)
    contents = [
        nul_prefix + b"ERROR disk\n",
        nul_prefix + b"ERROR disk",
        nul_prefix + LOG,
        gzip.compress(nul_prefix + LOG),
    ]
    for index, content in enumerate(contents):
        write_file(tmp_path / str(index), content)
    for partition_count in (1, 17):
        output = tmp_path / f".output-{partition_count}"
        options = ["--pattern", ".", "--partitions", partition_count, "--output", output]
        run("rekindle", "grep", "--input", tmp_path, *options)
        assert b"".join(part.read_bytes() for part in sorted(output.glob("part-*"))) == 2 * b"ERROR disk\n" + 2 * LOG


def write_tar(path, mode="w"):
    with tarfile.open(path, mode) as archive:
        member = tarfile.TarInfo("app.log")
        member.size = len(LOG)
        archive.addfile(member, io.BytesIO(LOG))


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("app.log", LOG)


def write_sqlite(path):
    connection = sqlite3.connect(path)
    connection.execute("create table ERROR (line text)")
    connection.close()


def write_hdf5(path, user_block=b""):
    with h5py.File(path, "w", userblock_size=len(user_block)) as file:
        file["x"] = [1.0, 2.0]
    with open(path, "r+b") as file:
        file.write(user_block)


def write_npy(path):
    with open(path, "wb") as file:
        np.save(file, np.arange(9))


BINARY_FILES = {
    "tar": (write_tar, "is a tar archive"),
    "tar-gzip": (lambda path: write_tar(path, "w:gz"), "is a tar archive compressed with gzip"),
    "zip": (write_zip, "is a zip archive"),
    "sqlite": (write_sqlite, "is an SQLite database"),
    "parquet": (lambda path: path.write_bytes(b"PAR1\x15\x04ERROR\n\x08\0\0\0PAR1"), "is a Parquet file"),
    "npy": (write_npy, "is a NumPy array file"),
    "hdf4": (lambda path: path.write_bytes(b"\x0e\x03\x13\x01\0\x10\0\0\0\0"), "is an HDF4 file"),
    "hdf5": (write_hdf5, "is an HDF5 or NetCDF-4 file"),
    "matlab": (lambda path: write_hdf5(path, b"MATLAB 7.3 MAT-file".ljust(512)), "is an HDF5 or NetCDF-4 file"),
    "text-user-block": (lambda path: write_hdf5(path, b"1 2\n" * 4096), "is an HDF5 or NetCDF-4 file"),
    "netcdf": (lambda path: netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC").close(), "is a classic NetCDF file"),
    "utf16-le": (lambda path: path.write_bytes(LOG.decode().encode("utf-16-le")), "is UTF-16 without a byte-order"),
    "utf16-be": (lambda path: path.write_bytes("1 2\n".encode("utf-16-be")), "is UTF-16 without a byte-order"),
    "utf32": (lambda path: path.write_bytes("1 2\n".encode("utf-32")), "is UTF-32"),
    "doubles": (lambda path: np.ones(100).tofile(path), "is a binary file"),
    "zero-user-block": (lambda path: write_hdf5(path, bytes(2**16)), "is an HDF5 or NetCDF-4 file"),
    "zeros": (lambda path: np.zeros(1000).tofile(path), "is a binary file"),
    "zeros-then-double": (lambda path: np.append(np.zeros(1000), 0.1).tofile(path), "is a binary file"),
    "zeros-then-integers": (lambda path: np.repeat([0, 10], 1000).tofile(path), "is a binary file"),
    "zeros-then-random": (lambda path: path.write_bytes(bytes(9000) + random.Random(1).randbytes(300)), "is a binary"),
    "random": (lambda path: path.write_bytes(random.Random(1).randbytes(300)), "is a binary file"),
}


@pytest.mark.parametrize("name", BINARY_FILES)
def test_a_binary_file_after_a_text_file_is_rejected(tmp_path, name):
    write_binary_file, expected = BINARY_FILES[name]
    write_file(tmp_path / "a", b"1 2\n2 1\n")
    write_binary_file(tmp_path / "b")
    assert f"{tmp_path}/b {expected}" in get_grep_error(tmp_path)
    assert f"{tmp_path}/b {expected}" in run("rekindle", "pagerank", "--input", tmp_path, status=2).err
    assert f"{tmp_path}/b {expected}" in run("rekindle", "cg", "--matrix", tmp_path / "b", status=2).err
    assert str(tmp_path) in run("rekindle", "stats", "--input", tmp_path, status=2).err


@pytest.mark.parametrize(
    "tail",
    [b"\x7fELF\x02\x01\0" + random.Random(2).randbytes(9000), "INFO\n".encode("utf-16"), np.ones(9).tobytes()],
    ids=["executable", "utf16", "doubles"],
)
def test_binary_data_after_the_head_is_rejected_with_its_line(tmp_path, tail):
    expected = f"log:{len(LINES) + 1}: the line is binary data"
    assert expected in get_grep_error(write_file(tmp_path / "log", LOG + tail + LOG), partition_count=1)
    assert "the line is binary data" in get_grep_error(tmp_path / "log", partition_count=9)
    assert expected in get_grep_error(write_file(tmp_path / "log", bz2.compress(LOG + tail)))


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_patterns_match_the_same_lines_in_utf8_and_latin1(tmp_path, encoding):
    path = write_file(tmp_path / "log", "ERROR café disk\nERROR CAFÉ\nERROR cafe disk\nÿ\n".encode(encoding))
    expected_counts = {"ERROR.*disk": 2, "caf. ": 2, "café": 1, "(?i)café": 2, r"caf\xe9": 1, "[^ -~]": 3, r"^\pL$": 1}
    expected_counts["caf\udce9"] = 1  # the byte 0xe9 itself, as a Latin-1 terminal sends it
    assert {pattern: count_matches(path, pattern) for pattern in expected_counts} == expected_counts


def test_each_byte_of_an_invalid_utf8_sequence_is_one_character(tmp_path):
    invalid = [b"\xc0\xaf", b"\xe0\x80\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82", b"\x80\xff"]
    lines = ["€😀".encode() + sequence for sequence in invalid]
    path = write_file(tmp_path / "log", b"\n".join(lines))
    for length in (2, 3, 4):
        assert count_matches(path, f"^€..{{{length}}}$") == sum(len(sequence) == length for sequence in invalid)
