"""Matrix Market files that SciPy wrote, as tables, vectors and graphs."""

import bz2

import formats_support
import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sparse
from harness import run
from numerics import get_command_error, get_command_json, get_command_result, read_hdf5_file, write_table
from numpy.testing import assert_allclose, assert_array_equal

GENERAL = sparse.random_array((41, 7), density=0.2, rng=1).toarray()
GENERAL[-3:] = 0
SQUARE = sparse.random_array((9, 9), density=0.3, rng=2).toarray()
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def write_matrix(path, matrix, **options):
    scipy.io.mmwrite(path, matrix, **options)
    return path


def write_text(path, text):
    path.write_text(text)
    return path


def read_rows(path, **settings):
    return formats_support.read_table(path, **settings).rows


@pytest.mark.parametrize("convert", [np.asarray, sparse.coo_array], ids=["array", "coordinate"])
@pytest.mark.parametrize(
    ("matrix", "symmetry"),
    [(GENERAL, "general"), (SQUARE + SQUARE.T, "symmetric"), (SQUARE - SQUARE.T, "skew-symmetric")],
)
def test_table_equals_the_matrix(tmp_path, convert, matrix, symmetry):
    path = write_matrix(tmp_path / "a.mtx", convert(matrix), symmetry=symmetry)
    assert_array_equal(read_rows(path), matrix)
    selected = read_rows(path, partitions=12, column=["7", "2-3"])
    assert_array_equal(selected, matrix[:, [6, 1, 2]])


def test_repeated_entries_are_added(tmp_path):
    path = write_text(tmp_path / "a.mtx", BANNER + "2 2 3\n2 1 1\n1 2 5\n2 1 2\n")
    assert read_rows(path, partitions=3).tolist() == [[0, 5], [3, 0]]


def test_table_aligns_with_another_format(tmp_path):
    path = write_matrix(tmp_path / "a.mtx", sparse.coo_array(GENERAL))
    other = write_table(tmp_path, np.ones((len(GENERAL), 2)))
    for first, second in [(path, other), (other, path)]:
        first_sizes, fields = formats_support.run_action("aligned", first, second=second, partitions=5)
        aligned = formats_support.Table(*fields)
        assert len(first_sizes) == 5 and aligned.sizes == first_sizes
    assert_array_equal(aligned.rows, GENERAL)
    short = write_table(tmp_path, np.ones(3), "short")
    assert "a.mtx has 41 rows" in formats_support.get_action_error("aligned", short, second=path)


def test_table_survives_a_worker_failure(tmp_path):
    path = write_matrix(tmp_path / "a.mtx", sparse.coo_array(GENERAL))
    arguments = ["--input", path, "--components", 2, "--partitions", 5]
    outcome = get_command_json("pca", *arguments, "--output", tmp_path / "pca.h5", ranks=4, faults="exchange-round:2")
    assert outcome["recovery"]["ranks_lost"] == 1
    assert_allclose(read_hdf5_file(tmp_path / "pca.h5")[0]["mean"], GENERAL.mean(axis=0))


@pytest.mark.parametrize(
    "transform",
    [
        lambda data: data[1:],
        lambda data: b"\xef\xbb\xbf" + data.upper().replace(b"\n", b"\r\n"),
        lambda data: b"\n% a comment\n " + data.lower(),
        lambda data: bz2.compress(data.decode().encode("utf-16")),
    ],
    ids=["one-percent-sign", "bom-upper-case-crlf", "comment-first", "bzip2-utf16"],
)
def test_banner_and_encoding_variants_are_equivalent(tmp_path, transform):
    path = write_matrix(tmp_path / "a.mtx", sparse.coo_array(GENERAL))
    (tmp_path / "data").write_bytes(transform(path.read_bytes()))
    assert_array_equal(read_rows(tmp_path / "data"), GENERAL)


@pytest.mark.parametrize("size", ["1000000 1000000", f"{2**63 - 1} 1", f"1 {2**63 - 1}"])
def test_a_huge_sparse_matrix_is_not_expanded(tmp_path, size):
    path = write_text(tmp_path / "a.mtx", f"{BANNER}{size} 1\n1 1 1\n")
    assert "too large to read as a table" in get_command_error("stats", "--input", path)


def test_a_huge_vertex_count_is_rejected(tmp_path):
    path = write_text(tmp_path / "a.mtx", f"{BANNER}{2**60} {2**60} 1\n1 1 1\n")
    assert f"declares {2**60} vertices" in get_command_error("pagerank", "--input", path)


@pytest.mark.parametrize("prefix", ["A title\n", '"', "\x1b[1m"])
def test_a_misplaced_banner_is_not_read_as_another_format(tmp_path, prefix):
    path = write_text(tmp_path / "a.mtx", prefix + BANNER + "2 2 1\n1 2 3\n")
    for command in ("stats", "pagerank"):
        assert "a.mtx:1: a Matrix Market file starts with" in get_command_error(command, "--input", path)


def test_a_matrix_among_other_files_is_rejected(tmp_path):
    write_text(tmp_path / "a.txt", "1 2 3\n")
    write_text(tmp_path / "b.txt", BANNER + "2 2 1\n1 2 3\n")
    for command in ("stats", "pagerank"):
        assert "b.txt is a Matrix Market file and must be the only" in get_command_error(command, "--input", tmp_path)


def test_a_large_integer_is_rounded_only_on_request(tmp_path):
    path = write_matrix(tmp_path / "a.mtx", np.array([[2**60], [2**60 + 1]]))
    assert f"a.mtx:5: a double cannot hold the integer {2**60 + 1}" in get_command_error("stats", "--input", path)
    assert "1.15292" in run("rekindle", "stats", "--input", path, "--round-integers").out


@pytest.mark.parametrize(
    "rhs",
    ["matrix array real general\n3 1\n1\n0\n2\n", "matrix coordinate integer general\n3 1 2\n3 1 2\n1 1 1\n"]
    + ["vector array real general\n3\n1\n0\n2\n", "vector coordinate real general\n3 2\n3 2\n1 1\n"],
)
def test_cg_reads_its_right_hand_side(tmp_path, rhs):
    matrix = np.array([[4.0, 1, 0], [1, 3, 1], [0, 1, 5]])
    arguments = ["--matrix", write_matrix(tmp_path / "a.mtx", matrix), "--output", tmp_path / "x.h5"]
    get_command_result("cg", *arguments, "--rhs", write_text(tmp_path / "b.mtx", f"%%MatrixMarket {rhs}"))
    assert_allclose(read_hdf5_file(tmp_path / "x.h5")[0]["x"], np.linalg.solve(matrix, [1, 0, 2]))


def test_cg_rejects_a_csv_matrix(tmp_path):
    path = write_text(tmp_path / "a.csv", "2,2,2\n1,1,1\n2,2,1\n")
    assert "a.csv:1: a Matrix Market file starts with" in get_command_error("cg", "--matrix", path)


@pytest.mark.parametrize("convert", [np.asarray, sparse.coo_array], ids=["array", "coordinate"])
@pytest.mark.parametrize("directed", [True, False])
def test_pagerank_agrees_with_networkx(tmp_path, convert, directed):
    graph = nx.gnp_random_graph(30, 0.2, seed=1, directed=directed)
    graph.add_edge(3, 3)
    graph.add_nodes_from(range(30, 35))
    symmetry = "general" if directed else "symmetric"
    path = write_matrix(tmp_path / "a.mtx", convert(nx.to_numpy_array(graph)), symmetry=symmetry)
    ranks = dict(get_command_result("pagerank", "--input", path, "--top", 99, "--partitions", 3)["top"])
    expected = nx.pagerank(graph, tol=1e-14, max_iter=1000)
    assert ranks == pytest.approx({vertex + 1: rank for vertex, rank in expected.items()}, abs=1e-9)


def test_an_explicit_zero_is_not_an_edge(tmp_path):
    path = write_text(tmp_path / "a.mtx", BANNER + "2 2 2\n1 2 1\n2 1 0\n")
    assert get_command_result("pagerank", "--input", path)["edges"] == 1


def test_a_rectangular_matrix_is_not_a_graph(tmp_path):
    path = write_matrix(tmp_path / "a.mtx", sparse.coo_array(GENERAL))
    assert "a.mtx is a 41 by 7 matrix" in get_command_error("pagerank", "--input", path)
