"""An unevaluated Eigen expression, which could refer to a function's local variables, does not compile."""

import re

from compiler import compile_cpp

PRELUDE = """
#include <eigen3/Eigen/Core>
#include <rekindle/rekindle.hpp>
namespace rk = rekindle;
"""
# Each case has its own vector type, because the compiler reports one error for each expression type and function.
CASE = """
namespace case_%d {
using Vector = Eigen::Matrix<double, %d, 1>;
void run(rk::Context& ctx, rk::Rdd<Vector> vectors, Vector a) { %s; }
}
"""
STATEMENTS = [
    "vectors.map([](Vector v) { return 2 * v; })",
    "vectors.map([](const Vector& v) { return std::pair(1, v + v); })",
    "vectors.reduce([](Vector left, Vector right) { return left + right; })",
    "vectors.flat_map([](Vector v) { return v.head(2); })",
    "vectors.map([](const Vector& v, const auto& offset) { return v.dot(offset); }, a + a)",
]


def test_an_unevaluated_expression_is_rejected(tmp_path):
    source = tmp_path / "expressions.cpp"
    sizes = range(5, 5 + len(STATEMENTS))
    source.write_text(
        PRELUDE + "".join(CASE % (size, size, text) for size, text in zip(sizes, STATEMENTS, strict=True))
    )
    messages = compile_cpp("-fsyntax-only", "-w", source).stderr
    assert "Call .eval()" in re.search(r"error: (.*)", messages)[1]
    rejected_sizes = set(
        map(int, re.findall(r"In instantiation of .*require_evaluated.*?<double, (\d+), 1>", messages))
    )
    assert [text for size, text in zip(sizes, STATEMENTS, strict=True) if size not in rejected_sizes] == []
