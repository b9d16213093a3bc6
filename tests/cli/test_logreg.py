import json
from fractions import Fraction

import numpy as np
import pytest
from harness import run
from numerics import assert_same_bits_everywhere, get_command_error, get_command_result, read_hdf5_file, write_table
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss


def make_samples(rows, width):
    rng = np.random.default_rng(2)
    features = rng.standard_normal((rows, width))
    return features, (features @ rng.standard_normal(width) / 2 + 0.5 + rng.logistic(size=rows) > 0).astype(float)


def make_arguments(directory, features, labels):
    return [
        "logreg",
        "--features",
        write_table(directory, features, "x"),
        "--labels",
        write_table(directory, labels, "y"),
    ]


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("l2", [0, 0.01])
def test_agrees_with_scikit_learn_on_badly_scaled_features(tmp_path, intercept, l2):
    features, labels = make_samples(4000, 11)
    features = (features + 3) * np.logspace(-2, 3, 11)
    strength = 1 / (l2 * len(labels)) if l2 else np.inf
    expected = LogisticRegression(C=strength, fit_intercept=intercept, solver="newton-cholesky", tol=1e-13)
    expected.fit(features, labels)
    out = tmp_path / "out.h5"
    options = ["--l2", l2, "--output", out, "--partitions", 3, *(["--intercept"] if intercept else [])]
    actual = get_command_result(*make_arguments(tmp_path, features, labels), *options)
    assert list(actual) == ["weights", "loss", "iterations", *(["intercept"] if intercept else [])]
    assert actual["iterations"] < 60
    scale = features.std(axis=0)
    assert_allclose(actual["weights"] * scale, expected.coef_[0] * scale, atol=1e-5)
    assert actual.get("intercept", 0) == pytest.approx(expected.intercept_[0], abs=1e-4)
    penalty = l2 / 2 * (expected.coef_**2).sum()
    assert actual["loss"] == pytest.approx(log_loss(labels, expected.predict_proba(features)) + penalty, rel=1e-10)
    assert read_hdf5_file(out)[0]["weights"].tolist() == actual["weights"]


def compute_loss(margins, labels):
    return np.mean(np.logaddexp(0, margins) - labels * margins)


def compute_exact_loss(features, labels, actual, l2=0):
    """The loss of the reported model, with its margins in rational arithmetic."""
    weights, intercept = [Fraction(w) for w in actual["weights"]], Fraction(actual.get("intercept", 0))
    margins = [sum((Fraction(x) * w for x, w in zip(row, weights, strict=True)), intercept) for row in features]
    return compute_loss(np.array(margins, float), labels) + sum(l2 / 2 * w * w for w in actual["weights"])


def find_min_loss(features, labels, intercept, l2):
    """SciPy's minimum, on columns orthogonalised in rational arithmetic, which no offset or scale can disturb."""
    rows, width = features.shape
    columns = np.column_stack([features, np.ones(rows)]) if intercept else features
    # Under each column stands its weight, so that the penalty is a sum over these further rows.
    stacked = np.vstack([columns, np.eye(width, columns.shape[1]) * np.sqrt(l2 * rows)])
    basis = []
    for column in np.vectorize(Fraction, otypes=[object])(stacked).T:
        for other in basis:
            column = column - other * (column @ other / (other @ other))
        if column.any():
            basis.append(column / abs(column).max())
    matrix = np.array(basis, float).T
    design, penalized = matrix[:rows], matrix[rows:]

    def evaluate(point):
        margins, weights = design @ point, penalized @ point
        gradient = (design.T @ (expit(margins) - labels) + penalized.T @ weights) / rows
        return compute_loss(margins, labels) + weights @ weights / 2 / rows, gradient

    return minimize(evaluate, np.zeros(len(basis)), jac=True, method="BFGS", options={"gtol": 1e-10}).fun


def make_ill_conditioned_tables():
    rng = np.random.default_rng(5)
    a, b, c = np.round(rng.standard_normal((3, 300)) * 1024) / 1024
    group = (c > 0).astype(float)
    labels = (a - b + group + 0.5 + rng.logistic(size=300) > 0).astype(float)
    one = np.ones(300)
    tables = {
        "own intercept": [one, 1.7e9 + 1024 * a, b],
        "several constants": [0 * one, 1.7e9 + 1024 * a, 5 * one, b, -2 * one],
        "offsets alone": [1.7e9 + 1024 * a, -3e8 + 1024 * b],
        "dummies and an offset": [group, 1 - group, 1.7e9 + 1024 * a, b],
        "dummies and a huge offset": [group, 1 - group, 2.0**38 + a, b],
        "three dummies": [c < -0.5, abs(c) <= 0.5, c > 0.5, 2.0**38 + a],
        "proportions and offsets": [c / 8, 0.5 - b / 8, 0.5 + (b - c) / 8, 2.0**37 + a, -(2.0**36) + group],
        "dummies and a repeated offset": [group, 1 - group, 2.0**37 + a, 2.0**37 + a, b],
        "short durations": [2**37 * c, 2**37 * c + a, b],
        "huge offset": [one, 2.0**36 + a, b],
        "start and end times": [1.7e9 + 2**27 * c, 1.7e9 + 2**27 * c + a, b],
        "collinear with an offset": [one, 1e9 + a, 1e9 + b, a + b, 1e9 + a],
        "extreme scales": [a * 2.0**-600, b * 2.0**200, one * 2.0**-100],
    }
    return {name: np.column_stack(columns) for name, columns in tables.items()}, labels


ILL_CONDITIONED_TABLES, ILL_CONDITIONED_LABELS = make_ill_conditioned_tables()


@pytest.mark.parametrize("name", ILL_CONDITIONED_TABLES)
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("l2", [0, 0.01])
def test_reaches_the_optimum_whatever_the_offsets_and_scales(tmp_path, name, intercept, l2):
    features = ILL_CONDITIONED_TABLES[name]
    options = ["--l2", l2, "--partitions", 3, *(["--intercept"] if intercept else [])]
    actual = get_command_result(*make_arguments(tmp_path, features, ILL_CONDITIONED_LABELS), *options)
    assert "converged" not in actual
    assert actual["loss"] == pytest.approx(find_min_loss(features, ILL_CONDITIONED_LABELS, intercept, l2), abs=1e-8)
    assert actual["loss"] == pytest.approx(compute_exact_loss(features, ILL_CONDITIONED_LABELS, actual, l2), abs=1e-8)


@pytest.mark.parametrize("offset", [1.7e9, 1.7e12, 1.7e13, 1.7e14, 1.7e15, 2.0**52])
def test_dummies_and_timestamps_reach_the_optimum_or_are_not_converged(tmp_path, offset):
    features = np.array([(i % 2, 1 - i % 2, offset + i // 2) for i in range(12)])
    labels = np.array(list("001000011111"), float)
    actual = get_command_result(*make_arguments(tmp_path, features, labels))
    assert actual["loss"] == pytest.approx(compute_exact_loss(features, labels, actual), abs=1e-10)
    if offset <= 1.7e12 or "converged" not in actual:
        assert "converged" not in actual
        assert actual["loss"] == pytest.approx(find_min_loss(features, labels, False, 0), abs=2e-7)


@pytest.mark.parametrize("digit_count", [15, 17])
def test_rounding_error_in_collinear_columns_is_not_fitted(tmp_path, digit_count):
    proportions = np.random.default_rng(7).dirichlet([1, 1, 1], 300)
    rounded = np.char.mod(f"%.{digit_count}g", proportions).astype(float)
    actual = get_command_result(*make_arguments(tmp_path, rounded, ILL_CONDITIONED_LABELS), "--intercept")
    assert "converged" not in actual
    assert actual["loss"] == pytest.approx(find_min_loss(proportions[:, :2], ILL_CONDITIONED_LABELS, True, 0), abs=1e-8)


def test_reaches_the_optimum_of_a_wide_table_with_an_offset(tmp_path):
    features, _ = make_samples(1500, 260)
    labels = (features[:, 1] + np.random.default_rng(3).logistic(size=1500) > 0).astype(float)
    features[:, 0] = 1
    expected = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    expected_loss = log_loss(labels, expected.fit(features, labels).predict_proba(features))
    features[:, 1] = 1.7e9 + 1000 * features[:, 1]
    assert get_command_result(*make_arguments(tmp_path, features, labels))["loss"] == pytest.approx(
        expected_loss, abs=1e-8
    )


def test_an_optimum_that_doubles_cannot_hold_is_not_reported_as_converged(tmp_path):
    features = 2.0**52 + np.round(2 * ILL_CONDITIONED_TABLES["own intercept"][:, 2:])
    actual = get_command_result(*make_arguments(tmp_path, features, ILL_CONDITIONED_LABELS), "--intercept")
    assert actual["loss"] == pytest.approx(compute_exact_loss(features, ILL_CONDITIONED_LABELS, actual), abs=1e-8)
    assert actual["loss"] > find_min_loss(features, ILL_CONDITIONED_LABELS, True, 0) + 1e-6
    assert actual["converged"] is False


def test_descent_does_not_converge_because_of_small_units(tmp_path):
    features, labels = make_samples(300, 3)
    options = ["--solver", "gd", "--iterations", 200, "--tolerance", 1e-7]
    assert "converged" not in get_command_result(*make_arguments(tmp_path, features, labels), *options)
    assert get_command_result(*make_arguments(tmp_path, features * 1e-9, labels), *options)["converged"] is False


def test_descent_matches_a_numpy_loop(tmp_path):
    features, labels = make_samples(1000, 32)
    weights = np.zeros(32)
    for _ in range(30):
        weights -= 0.5 * features.T @ (expit(features @ weights) - labels) / 1000
    actual = get_command_result(
        *make_arguments(tmp_path, features, labels), "--solver", "gd", "--step", 0.5, "--iterations", 30
    )
    assert actual["iterations"] == 30
    assert_allclose(actual["weights"], weights, atol=1e-13)


def test_features_and_labels_in_one_csv_file_with_a_constant_column(tmp_path):
    features, labels = make_samples(500, 2)
    path = tmp_path / "trial.csv"
    cells = np.column_stack([labels, features, np.full(500, 0.1)])
    np.savetxt(path, cells, delimiter=",", header="cured,age,dose,site", comments="")
    options = ["--columns", "age,dose,site", "--label-column", "cured", "--intercept", "--partitions", 4]
    actual = get_command_result("logreg", "--features", path, "--labels", path, *options)
    expected = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-13).fit(features, labels)
    assert_allclose([*actual["weights"], actual["intercept"]], [*expected.coef_[0], 0, *expected.intercept_], atol=1e-5)


def test_iterations_after_convergence_preserve_the_weights(tmp_path):
    args = make_arguments(tmp_path, *make_samples(300, 3))
    actual = get_command_result(*args, "--iterations", 100)
    assert actual["iterations"] == 100
    assert_allclose(actual["weights"], get_command_result(*args)["weights"], atol=1e-5)


def test_non_convergence_divergence_and_separability_are_reported(tmp_path):
    features, labels = make_samples(300, 3)
    short = run(
        "rekindle", *make_arguments(tmp_path, features, labels), "--iterations", 2, "--tolerance", 1e-9, "--json"
    )
    assert "did not converge" in short.err and json.loads(short.out)["result"]["converged"] is False
    assert "diverged" in get_command_error(
        *make_arguments(tmp_path, features, labels), "--solver", "gd", "--l2", 1, "--step", 100
    )
    assert "separable" in run("rekindle", *make_arguments(tmp_path, features, features[:, 0] > 0)).err


def test_invalid_input_is_rejected(tmp_path):
    features, labels = make_samples(100, 3)
    mismatch = get_command_error(*make_arguments(tmp_path, features, labels[:99]))
    assert "99" in mismatch and "100" in mismatch
    assert "--label-column" in get_command_error(*make_arguments(tmp_path, features, features))
    invalid_labels = labels.copy()
    invalid_labels[41] = 2
    assert "y.h5:/data: data row 42 is 2, but a label must be 0 or 1" in get_command_error(
        *make_arguments(tmp_path, features, invalid_labels)
    )
    features[9, 1] = np.nan
    assert "x.h5:/data: data row 10, column 2 is missing" in get_command_error(
        *make_arguments(tmp_path, features, labels)
    )


def test_same_bits(tmp_path):
    args = make_arguments(tmp_path, *make_samples(30_000, 13))
    assert_same_bits_everywhere(tmp_path, *args, "--intercept", fault="task-end:2:10")


def test_same_bits_on_whitened_features(tmp_path):
    features, labels = make_samples(10_000, 5)
    assert_same_bits_everywhere(tmp_path, *make_arguments(tmp_path, features + 1e9, labels), fault="task-end:2:14")
