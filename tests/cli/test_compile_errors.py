"""Invalid programs, which must fail to compile with a first error that names the remedy."""

import re

from compiler import compile_cpp

PRELUDE = """
#include <rekindle/rekindle.hpp>
namespace rk = rekindle;
inline int twice(int i) { return 2 * i; }
inline int increment(int& i) { return ++i; }
class Opaque { std::string hidden; };
struct Linked { int value; const Linked* next; };
struct Borrowing { std::vector<std::string_view> words; };
struct ForeignSet { using hasher = void; template <class Archive> void serialize(Archive&) {} };
struct Unordered { int id; template <class Archive> void serialize(Archive& archive) { archive(id); } };
"""
PROGRAM = """
struct Job {
  int member = 0;
  void run([[maybe_unused]] rk::Context& ctx, [[maybe_unused]] rk::Rdd<int> numbers) { %s }
};
"""

CAPTURE = "Pass anything else after it, as with std::thread"
UNSUPPORTED = "Make it a plain struct without pointers, or give it"
IMMUTABLE = "records are immutable, and a lambda must not be `mutable`"
INVALID_STATEMENTS = {
    "int total = 0; numbers.foreach([&](int i) { total += i; });": CAPTURE,
    "numbers.map([this](int i) { return i + member; });": CAPTURE,
    "const int* p = &member; numbers.filter([p](int i) { return i < *p; });": CAPTURE,
    'std::string_view s = "a"; numbers.map([s](int i) { return s[i]; });': CAPTURE,
    'std::string s = "a"; numbers.map([s](int i) { return s[i]; });': CAPTURE,
    "numbers.map([pointer = &twice](int i) { return pointer(i); });": CAPTURE,
    "numbers.map(std::function<int(int)>(twice));": CAPTURE,
    "numbers.map(increment);": IMMUTABLE,
    "numbers.map([](int i, const int* p) { return i + *p; }, &member);": UNSUPPORTED,
    "numbers.map([](int) { return Opaque(); });": UNSUPPORTED,
    "ctx.parallelize(std::vector<Linked>());": UNSUPPORTED,
    "numbers.map([](int) { return Borrowing(); }).count();": UNSUPPORTED,
    "numbers.map([](int, const rk::Rdd<int>& all) { return all.count(); }, numbers);": "cannot be used inside a task",
    "numbers.glom().foreach([](std::vector<int>& cached) { cached[0] = 1; });": IMMUTABLE,
    "numbers.map([seen = 0](int) mutable { return ++seen; });": IMMUTABLE,
    "ctx.parallelize({0.5}).aggregate(0, std::plus(), std::plus());": "Write 0.0 or",
    "ctx.empty_rdd<Unordered>().max();": "needs an operator<",
    "ctx.empty_rdd<std::unordered_set<int>>().max();": "needs an operator<",
    "ctx.empty_rdd<ForeignSet>().count_approx_distinct();": "this unordered container cannot be a key",
}

INEFFECTIVE_MERGES = [
    "numbers.reduce([](int a, int b) { a += b; })",
    "numbers.reduce([](int a, auto b) { a += b; })",
    "numbers.reduce([](const int&, int) {})",
    "numbers.reduce([](const auto&, const auto&) {})",
    "numbers.reduce([](int&& a, int b) { a += b; })",
    "numbers.reduce([](auto a, auto&& b, auto factor) { a += b * factor; }, 2)",
    "ctx.empty_rdd<Total>().reduce(add_by_value)",
    "numbers.reduce(ByValue{})",
    "numbers.reduce(FinalByValue{})",
    "rows.reduce([](rk::RowView, rk::RowView) {})",
    "rows.reduce([](std::span<const double>, auto) {})",
    "rows.reduce([]<class T>(std::vector<T> a, const std::vector<T>& b) { a[0] += b[0]; })",
    "numbers.tree_reduce(DISCARD)",
    "numbers.fold(0, DISCARD)",
    "numbers.aggregate(0, DISCARD, std::plus())",
    "numbers.aggregate(0, std::plus(), DISCARD)",
    "numbers.tree_aggregate(0, DISCARD, std::plus())",
    "numbers.aggregate_batches(0, [](int a, auto batch) { a += batch[0]; }, std::plus())",
    "numbers.prefix_sum(DISCARD)",
    "pairs.reduce_by_key(rk::bind([](auto a, auto b, int factor) { a += b * factor; }, 2))",
    "pairs.reduce_by_key_locally(DISCARD)",
    "pairs.fold_by_key(0, DISCARD)",
    "pairs.aggregate_by_key(0, std::plus(), DISCARD)",
    "pairs.combine_by_key(std::identity(), DISCARD, std::plus())",
    "pairs.reduce_to_index(1, DISCARD)",
    "ctx.accumulator(0, DISCARD).add(1)",
]
MERGE_PRELUDE = """
#include <rekindle/rekindle.hpp>
namespace rk = rekindle;
#define DISCARD [](auto a, auto b) { a += b; }
"""
# All cases share one compilation. The namespace is part of the function's type, so each diagnostic names its case.
MERGE_CASE = """
namespace case_%d {
struct ByValue {
  void operator()(int a, int b) const { a += b; }
  void operator()(double& a, double b) const { a += b; }
};
struct Total { int value; };
void add_by_value(Total a, Total b) { a.value += b.value; }
struct FinalByValue final { void operator()(auto a, auto b) const { a += b; } };
void run(rk::Context& ctx, rk::Rdd<int> numbers, rk::Rdd<rk::Row> rows, rk::Rdd<std::pair<int, int>> pairs) { %s; }
}
"""


def test_each_invalid_statement_reports_the_remedy_and_few_other_errors(tmp_path):
    header, source = tmp_path / "prelude.hpp", tmp_path / "invalid.cpp"
    header.write_text(PRELUDE)
    assert compile_cpp("-x", "c++-header", header, "-o", f"{header}.gch").stderr == ""

    def compile_statement(statement):
        source.write_text(PROGRAM % statement)
        messages = compile_cpp("-fsyntax-only", "-include", header, source).stderr
        return [line for line in messages.splitlines() if "error: " in line]

    assert compile_statement("numbers.map([factor = member](int i) { return twice(i) * factor; }).count();") == []
    assert compile_statement("numbers.map(twice).count();") == []
    errors_by_statement = {statement: compile_statement(statement) for statement in INVALID_STATEMENTS}
    unexpected = {
        text: lines
        for text, lines in errors_by_statement.items()
        if not 1 <= len(lines) <= 4 or INVALID_STATEMENTS[text] not in lines[0]
    }
    assert not unexpected, "\n".join(line[:300] for text, lines in unexpected.items() for line in [text, *lines])


def test_a_merge_that_cannot_have_an_effect_is_rejected_in_every_operation(tmp_path):
    source = tmp_path / "merges.cpp"
    source.write_text(MERGE_PRELUDE + "".join(MERGE_CASE % case for case in enumerate(INEFFECTIVE_MERGES)))
    messages = compile_cpp("-fsyntax-only", "-w", source).stderr
    errors = re.findall(r"error: (.*)", messages)
    assert [error for error in errors if "this merge function has no effect" not in error] == []
    rejected_cases = set(map(int, re.findall(r"In instantiation of .*fold_into.*case_(\d+)::", messages)))
    assert [statement for index, statement in enumerate(INEFFECTIVE_MERGES) if index not in rejected_cases] == []
