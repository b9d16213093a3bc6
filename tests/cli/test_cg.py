import gzip
import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sparse
import scipy.sparse.linalg
from harness import run
from numerics import assert_same_bits_everywhere, get_command_error, get_command_result, read_hdf5_file, write_table
from numpy.testing import assert_allclose, assert_array_equal


def make_laplacian(side):
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line))


def make_scattered_matrix(size):
    """Positive definite, with entries anywhere, so that every block needs every other."""
    half = sparse.random_array((size, size), density=4 / size, rng=1)
    return sparse.csr_array(half @ half.T + sparse.eye_array(size))


def write_matrix(directory, matrix, symmetry="symmetric"):
    scipy.io.mmwrite(directory / "a.mtx", sparse.coo_array(matrix), symmetry=symmetry, precision=17)
    return directory / "a.mtx"


def run_cg(directory, *args):
    actual = get_command_result("cg", "--output", directory / "x.h5", "--overwrite", *args)
    return actual, read_hdf5_file(directory / "x.h5")[0]["x"]


@pytest.mark.parametrize("matrix", [make_laplacian(30), make_scattered_matrix(701)], ids=["laplacian", "scattered"])
@pytest.mark.parametrize(("symmetry", "partitions"), [("symmetric", 1), ("symmetric", 7), ("general", 4)])
def test_agrees_with_scipy(tmp_path, matrix, symmetry, partitions):
    b = np.random.default_rng(2).standard_normal(matrix.shape[0])
    iterations = []
    scipy.sparse.linalg.cg(matrix, b, rtol=1e-10, callback=iterations.append)
    path = write_matrix(tmp_path, matrix, symmetry)
    actual, x = run_cg(
        tmp_path, "--matrix", path, "--rhs", write_table(tmp_path, b), "--tolerance", 1e-10, "--partitions", partitions
    )
    assert list(actual) == ["residual", "iterations"]
    assert abs(actual["iterations"] - len(iterations)) <= 1
    assert actual["residual"] <= 1e-10
    assert actual["residual"] == pytest.approx(np.linalg.norm(b - matrix @ x) / np.linalg.norm(b), rel=1e-3)
    assert_allclose(x, scipy.sparse.linalg.spsolve(matrix, b), atol=1e-8)


def test_repeated_entries_gzip_and_more_partitions_than_rows(tmp_path):
    text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 4\n2 2 3\n1 1 1\n2 1 1\n1 1 3\n"
    (tmp_path / "a.mtx.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "b.csv").write_text("load\n1\n2\n")
    _, x = run_cg(tmp_path, "--matrix", tmp_path / "a.mtx.gz", "--rhs", tmp_path / "b.csv", "--partitions", 5)
    assert_allclose(x, [1 / 11, 7 / 11])


def test_rounding_errors_of_assembly_are_not_asymmetry(tmp_path):
    matrix = make_laplacian(6).toarray()
    matrix[0, 30], matrix[5, 20], matrix[20, 5] = 3e-17, 1e-16, -2e-16
    _, x = run_cg(tmp_path, "--matrix", write_matrix(tmp_path, matrix, "general"), "--partitions", 3)
    assert_allclose(x, np.linalg.solve(matrix, np.ones(36)))


@pytest.mark.parametrize(("a_unit", "b_unit"), [(1e90, 1e90), (1e-90, 1e-90), (1e-90, 1e90), (1, 0)])
def test_solution_is_scale_invariant(tmp_path, a_unit, b_unit):
    matrix, b = make_laplacian(8) * a_unit, np.arange(64.0) * b_unit
    actual, x = run_cg(tmp_path, "--matrix", write_matrix(tmp_path, matrix), "--rhs", write_table(tmp_path, b))
    assert actual["residual"] <= 1e-8
    assert_allclose(x, np.linalg.solve(matrix.toarray(), b), rtol=1e-7)


def test_iterations_after_convergence_preserve_the_solution(tmp_path):
    actual, x = run_cg(tmp_path, "--matrix", write_matrix(tmp_path, make_laplacian(5)), "--iterations", 3000)
    assert actual["iterations"] == 3000 and actual["residual"] < 1e-14
    actual, x = run_cg(tmp_path, "--matrix", write_matrix(tmp_path, 2 * np.eye(3)), "--iterations", 5)
    assert_array_equal(x, [0.5] * 3)


def test_progress_and_non_convergence_are_reported(tmp_path):
    args = ["rekindle", "cg", "--matrix", write_matrix(tmp_path, make_laplacian(30)), "--json"]
    short = run(*args, "--iterations", 5, "--tolerance", 1e-8)
    assert "iteration 2: residual" in short.err and "did not converge in 5 iterations" in short.err
    assert json.loads(short.out)["result"]["converged"] is False
    assert "rounding error prevents further progress" in run(*args, "--tolerance", 1e-20).err


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1, 2], [2, -1]], "the matrix is not positive definite: entry (2, 2) is -1"),
        ([[1, 2], [2, 0]], "the matrix is not positive definite: entry (2, 2) is 0"),
        ([[1, 3], [3, 2]], "the matrix is not positive definite: iteration 2"),
        ([[1, -1], [-1, 1]], "the matrix is not positive definite: iteration 1"),
        ([[4, 1], [0, 4]], "the matrix is not symmetric: entry (1, 2) is 1, but entry (2, 1) is 0"),
        ([[4, 0], [np.nan, 4]], "entry (2, 1) is NaN"),
        ([[1e200, 0], [0, 4]], "entry (1, 1) is 1e+200"),
        ([[1, 0, 0], [0, 1, 0]], "the matrix is 2 by 3"),
    ],
)
def test_an_invalid_matrix_is_rejected_and_leaves_no_output(tmp_path, matrix, cause):
    path = write_matrix(tmp_path, np.array(matrix, float), "general")
    assert f"a.mtx: {cause}" in get_command_error("cg", "--matrix", path, "--output", tmp_path / "x.h5")
    assert list(tmp_path.iterdir()) == [path]


def test_a_huge_empty_matrix_is_rejected_before_loading(tmp_path):
    size = 2**63 - 1
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{size} {size} 1\n1 1 1\n")
    assert "fewer entries than rows" in get_command_error("cg", "--matrix", tmp_path / "a.mtx")


def test_an_invalid_right_hand_side_is_rejected(tmp_path):
    args = ["cg", "--matrix", write_matrix(tmp_path, np.eye(3)), "--rhs"]
    assert f"has 2 rows, but {tmp_path}/a.mtx has 3" in get_command_error(*args, write_table(tmp_path, [1, 2]))
    assert "has 2 columns" in get_command_error(*args, write_table(tmp_path, np.ones((3, 2))))
    assert "data row 2, column 1 is missing or NaN" in get_command_error(*args, write_table(tmp_path, [1, np.nan, 3]))


@pytest.mark.parametrize("fault", ["serve:2:3", "task-end:2:150"])
def test_same_bits(tmp_path, fault):
    path = write_matrix(
        tmp_path, make_scattered_matrix(3000) + 50 * sparse.block_diag([make_laplacian(50), sparse.eye_array(500)])
    )
    assert_same_bits_everywhere(
        tmp_path, "cg", "--matrix", path, "--rhs", write_table(tmp_path, range(3000)), fault=fault
    )
