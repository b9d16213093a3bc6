"""CSV and Matrix Market through the engine. The format variants are tested in tests/unit/table."""

import csv
import gzip
import shlex

import h5py
import numerics
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from formats_support import Table, get_action_error, read_table, run_action
from harness import get_real_data_file
from numpy.testing import assert_array_equal

DATA = np.random.default_rng(1).normal(size=(500, 3)) * [1, 1e-200, 1e200]


def test_csv_doubles_read_back_exactly_on_several_ranks(tmp_path):
    np.savetxt(tmp_path / "a.csv", DATA, "%.17g", ",", header="x,y,z", comments="")
    actual = read_table(tmp_path / "a.csv", ranks=3, partitions=7)
    assert_array_equal(actual.rows, DATA)
    assert (actual.names, len(actual.sizes)) == (["x", "y", "z"], 7)


def test_gzip_and_utf16(tmp_path):
    text = "größe\tx\r\n1,5\t2\r\n"
    (tmp_path / "a.txt").write_text(text, "utf-16")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(text.encode()))
    assert_array_equal(read_table(tmp_path, column="größe", partitions=3).rows, [[1.5], [1.5]])


def test_line_breaks_in_unread_columns(tmp_path):
    with open(tmp_path / "a.csv", "w", newline="") as file:
        csv.writer(file).writerows([("note", "x"), *((f'a,{-i}\n"b",{-i}\n' * (i % 4), i) for i in range(200))])
    assert_array_equal(read_table(tmp_path / "a.csv", column="x", partitions=37).rows[:, 0], range(200))


def test_an_invalid_cell_in_a_later_partition_is_located(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,2\n" * 9000 + "3,4o\n" + "1,2\n" * 100)
    assert 'a.csv:9002: column 2 (y): "4o" is not a number' in get_action_error(
        "table", tmp_path / "a.csv", partitions=5
    )


def test_a_total_row_at_the_end_of_a_large_compressed_file_is_rejected(tmp_path):
    rows = "".join(f"item,{value}\n" for value in np.random.default_rng(1).random(10_000))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(f"name,x\n{rows}Total,5000\n,\n".encode()))
    message = numerics.get_command_error("stats", "--input", tmp_path / "a.csv.gz", "--columns", "x")
    assert "a.csv.gz:10002: the last row seems to contain totals" in message


def test_the_wine_data():
    rows = read_table(get_real_data_file("wine_data.csv")).rows
    assert rows.shape == (178, 14)
    assert (rows[:, 0].mean(), rows[:, 0].var()) == pytest.approx((13.000617978, 0.655359730), abs=1e-9)
    assert list(np.bincount(rows[:, 13].astype(int))) == [59, 71, 48]


@pytest.mark.parametrize("first", ["x.csv", "f.h5:/x"])
@pytest.mark.parametrize("second", ["y.csv", "f.h5:/y"])
def test_tables_of_any_formats_can_be_aligned(tmp_path, first, second):
    def write_tables(labels):
        np.savetxt(tmp_path / "x.csv", DATA, delimiter=",")
        np.savetxt(tmp_path / "y.csv", labels, "%d", header="label", comments="")
        with h5py.File(tmp_path / "f.h5", "w") as file:
            file.create_dataset("x", data=DATA, chunks=(64, 3))
            file.create_dataset("y", data=labels, chunks=(50,), compression="gzip")

    request = {"second": f"{tmp_path}/{second}", "partitions": 11}
    write_tables(np.arange(500))
    sizes, labels = run_action("aligned", f"{tmp_path}/{first}", **request)
    assert Table(*labels).sizes == sizes
    assert_array_equal(Table(*labels).rows[:, 0], range(500))
    write_tables(np.arange(499))
    message = get_action_error("aligned", f"{tmp_path}/{first}", **request)
    assert f"{second} has 499 rows, but {tmp_path}/{first} has 500" in message


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(("symmetry", "sign"), [("general", 0), ("symmetric", 1), ("skew-symmetric", -1)])
def test_matrix_market_as_scipy_writes_it(tmp_path, dense, symmetry, sign):
    matrix = scipy.sparse.random_array((30, 30), density=0.2, rng=1)
    matrix = (matrix + sign * matrix.T).toarray()
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix if dense else scipy.sparse.coo_array(matrix), symmetry=symmetry)
    rows, columns, declared, entries = run_action("matrix", tmp_path / "a.mtx", partitions=5)
    actual = np.zeros((rows, columns))
    for row, column, value in entries:
        actual[row, column] += value
    assert_array_equal(actual, matrix)
    assert declared == [0, 1, -1].index(sign)


def write_stats_command(directory, text):
    (directory / "a.csv").write_text(text)
    return "stats", "--input", directory / "a.csv"


YEARS = "basin,code,2019,2020,2021\nnorth,N,4.5,4.0,3.5\nsouth,S,1.5,2.0,2.5\n"


@pytest.mark.parametrize(
    ("text", "suggested_options", "count", "missing", "mean"),
    [
        (YEARS, ["--header yes", "--columns 3-5"], 6, 0, 3),
        ("Rain,,,,\n,,,,\n" + YEARS, ["--skip-lines 2 --header yes", "--columns 3-5"], 6, 0, 3),
        ("Ann,30\nBob,40\n", ["--header no", "--columns 2"], 2, 0, 35),
        ("0\n5.5\n6.5\n3.0\n", ["--header yes"], 3, 0, 5),
        ("1,5 10,5\n2,5 20,5\n", ["--separator space"], 4, 0, 8.75),
        ("# site,date\n0,1\n500.5,501.5\n502.5,499.5\n501.5,497.5\n", ["--header yes"], 6, 0, 500.5),
        ("a,b\nND,ND\n2.5,4\n3.5,6\n", ["--missing 'ND'"], 4, 2, 4),
        ("a,b\nkg,m\n2.5,4\n3.5,6\n", ["--skip-after-header 1"], 4, 0, 4),
        ("item,v\nwidth,10\n# of bolts,20\nheight,60\n", ["--columns 2", "--comments no"], 3, 0, 30),
        ("1 10\n#2 500\n3 30\n", ["--comments yes"], 4, 0, 11),
        ("a,b\n1,2\n,\n3,4\n", ["--empty-rows missing"], 4, 2, 2.5),
        ("a,b\n1,2\n,\n3,4\n", ["--empty-rows skip"], 4, 0, 2.5),
        (f"id\n{2**60 + 1}\n", ["--round-integers"], 1, 0, 2**60),
    ],
)
def test_suggested_options_yield_the_expected_values(tmp_path, text, suggested_options, count, missing, mean):
    command = list(write_stats_command(tmp_path, text))
    for option in suggested_options:
        assert f"use {option}" in numerics.get_command_error(*command)
        command += shlex.split(option)
    result = numerics.get_command_result(*command)
    assert (result["count"], result["missing"], result["mean"]) == (count, missing, pytest.approx(mean))


def test_suggested_options_apply_to_a_second_table(tmp_path):
    (tmp_path / "points.csv").write_text("x,y\n0,0\n0,2\n9,9\n9,11\n")
    (tmp_path / "centers.csv").write_text("x,y\nm,m\n0,0\n9,9\n")
    (tmp_path / "labels.csv").write_text("cured\nflag\n0\n1\n0\n1\n")
    kmeans = ("kmeans", "--input", tmp_path / "points.csv", "--k", 2, "--centers", tmp_path / "centers.csv")
    message = numerics.get_command_error(*kmeans)
    assert "--skip-after-header" in message and "--centers-options" in message
    assert numerics.get_command_result(*kmeans, "--centers-options=--skip-after-header 1")["centers"] == [
        [0, 1],
        [9, 10],
    ]
    logreg = ("logreg", "--features", tmp_path / "points.csv", "--labels", tmp_path / "labels.csv", "--l2", 1)
    assert "--labels-options" in numerics.get_command_error(*logreg)
    assert len(numerics.get_command_result(*logreg, "--labels-options=--skip-after-header 1")["weights"]) == 2
