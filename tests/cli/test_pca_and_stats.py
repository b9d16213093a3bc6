import numpy as np
import pytest
from harness import get_real_data_file, run
from numerics import assert_same_bits_everywhere, get_command_error, get_command_result, read_hdf5_file, write_table
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA


def make_correlated_cells(rows, width):
    rng = np.random.default_rng(3)
    return 1e4 + rng.standard_normal((rows, 4)) @ rng.standard_normal((4, width)) + rng.standard_normal((rows, width))


@pytest.mark.parametrize(("rows", "width", "count"), [(2000, 1, 1), (2000, 21, 21), (300, 1500, 7), (4, 1100, 3)])
def test_pca_agrees_with_scikit_learn(tmp_path, rows, width, count):
    cells = make_correlated_cells(rows, width)
    expected = PCA(count, svd_solver="full").fit(cells)
    out = tmp_path / "out.h5"
    actual = get_command_result(
        "pca", "--input", write_table(tmp_path, cells), "--components", count, "--output", out, "--partitions", 3
    )
    assert list(actual) == ["components", "explained_variance"]
    assert_allclose(actual["explained_variance"], expected.explained_variance_, rtol=1e-9)
    assert_allclose(actual["components"], expected.components_, atol=1e-6)
    saved = read_hdf5_file(out)[0]
    assert_allclose(saved["mean"], expected.mean_, rtol=1e-13)
    assert_allclose(saved["scores"], expected.transform(cells), atol=1e-4)


@pytest.mark.parametrize("width", [5, 1100])
def test_pca_of_a_constant_table_has_no_variance(tmp_path, width):
    actual = get_command_result("pca", "--input", write_table(tmp_path, np.full((9, width), 0.1)), "--components", 2)
    assert actual["explained_variance"] == [0, 0]
    assert_allclose(np.inner(actual["components"], actual["components"]), np.eye(2), atol=1e-12)


def test_pca_reports_invalid_input_and_non_convergence(tmp_path):
    cells = make_correlated_cells(3, 5)
    assert "has only 5 columns" in get_command_error("pca", "--input", write_table(tmp_path, cells), "--components", 6)
    assert "needs 4 rows" in get_command_error("pca", "--input", write_table(tmp_path, cells), "--components", 4)
    cells[1, 4] = np.nan
    assert "data row 2, column 5" in get_command_error(
        "pca", "--input", write_table(tmp_path, cells), "--components", 1
    )
    wide = ["pca", "--input", write_table(tmp_path, make_correlated_cells(50, 1100)), "--components", 6]
    assert "did not converge" in run("rekindle", *wide, "--iterations", 2, "--tolerance", 1e-10).err


@pytest.mark.parametrize(("rows", "width"), [(20_000, 19), (200, 1100)])
def test_pca_same_bits(tmp_path, rows, width):
    cells = write_table(tmp_path, make_correlated_cells(rows, width))
    assert_same_bits_everywhere(tmp_path, "pca", "--input", cells, "--components", 3, fault="task-end:2:3")


def make_cells_with_gaps(rows, width):
    cells = make_correlated_cells(rows, width)
    cells[np.random.default_rng(4).random(cells.shape) < 0.1] = np.nan
    return cells


def assert_statistics_match(actual, cells):
    assert (actual["count"], actual["missing"]) == (np.isfinite(cells).sum(), np.isnan(cells).sum())
    assert (actual["min"], actual["max"]) == (np.nanmin(cells), np.nanmax(cells))
    assert actual["mean"] == pytest.approx(np.nanmean(cells), rel=1e-13)
    assert actual["variance"] == pytest.approx(np.nanvar(cells), rel=1e-10)


def test_stats_agree_with_numpy(tmp_path):
    cells = make_cells_with_gaps(5000, 11)
    actual = get_command_result("stats", "--input", write_table(tmp_path, cells), "--partitions", 7)
    assert list(actual) == ["count", "missing", "mean", "variance", "min", "max", "columns"]
    assert_statistics_match(actual, cells)
    for column, values in zip(actual["columns"], cells.T, strict=True):
        assert_statistics_match(column, values)


def test_stats_that_are_undefined_are_null(tmp_path):
    cells = write_table(tmp_path, [[np.nan, 1, 2], [np.nan, np.inf, 4]])
    empty, infinite, plain = get_command_result("stats", "--input", cells)["columns"]
    assert empty == {"count": 0, "missing": 2, "mean": None, "variance": None, "min": None, "max": None}
    assert infinite == {"count": 2, "missing": 0, "mean": None, "variance": None, "min": 1, "max": None}
    assert plain == {"count": 2, "missing": 0, "mean": 3, "variance": 1, "min": 2, "max": 4}
    assert run("rekindle", "stats", "--input", cells).out.splitlines()[2].split() == "2 2 0 inf nan 1 inf".split()


def test_stats_of_wine():
    first = get_command_result("stats", "--input", get_real_data_file("wine_data.csv"))["columns"][0]
    assert first["count"] == 178
    assert (first["mean"], first["variance"]) == pytest.approx((13.000617978, 0.655359730), abs=1e-9)


def test_stats_same_bits(tmp_path):
    cells = write_table(tmp_path, make_cells_with_gaps(20_000, 9))
    assert_same_bits_everywhere(tmp_path, "stats", "--input", cells, fault="task-end:2", output=False)
