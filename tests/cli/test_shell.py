import json
import os
import re
import signal
import subprocess
from collections import Counter

import h5py
import numpy as np
import pytest
from harness import AS_ROOT, BIN, MPIRUN, ROOT
from supervised import find_processes_by_environment
from terminal import Terminal

SHELL = [BIN / "rekindle", "shell", "--partitions", 5]
SUPERVISED = [BIN / "rekindle-run", "-n", 4]
PLAIN_MPIRUN = [*MPIRUN, "--with-ft", "ulfm", "-n", 3]
RNG = np.random.default_rng(7)
LINES = [
    f"d{i % 3} {RNG.choice(['INFO', 'ERROR'])} {RNG.choice(['HDFS', 'Web', 'Zürich'])}  {RNG.integers(120)} a,b{i % 7},"
    for i in range(3000)
]
ERRORS = [line for line in LINES if "ERROR" in line]
POINTS = RNG.normal(size=(2000, 3)).round(1)
POINTS[5, 1] = np.nan
LOAD = 'log = text "app.log"\nerrors = log | filter "ERROR" | cache\npoints = table "run.h5:/points"\n'


@pytest.fixture
def data_directory(tmp_path):
    (tmp_path / "app.log").write_text("\n".join(LINES) + "\n")
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file["points"] = POINTS
    return tmp_path


def run_script(directory, script, *options, launcher=(), status=0):
    command = list(map(str, [*launcher, *SHELL, *options]))
    process = subprocess.run(
        command, input=script.encode(), capture_output=True, cwd=directory, env=os.environ | AS_ROOT, timeout=60
    )
    assert process.returncode == status, process.stderr.decode()
    return process.stdout.decode(), process.stderr.decode()


def run_queries(directory, *queries):
    """The lines of each query's answer."""
    out, _ = run_script(directory, LOAD + "\n".join(queries), "--json")
    return [answer.splitlines() for answer in json.loads(out)["result"]["answers"]]


def find_most_frequent(values, count=None):
    ranked = sorted(Counter(values).items(), key=lambda item: (-item[1], item[0].encode()))
    return [f"{value}\t{times}" for value, times in ranked[:count]]


def parse_matrix(lines):
    return np.array([line.split("\t") for line in lines], dtype=float)


def test_lines(data_directory):
    words = [word for line in LINES for word in line.split()]
    expected = {
        'errors | filter "HDFS" | count': [str(sum("HDFS" in line for line in ERRORS))],
        "log|exclude ERROR|count  # no spaces needed": [str(len(LINES) - len(ERRORS))],
        r'log | grep "ch\s+\d |x{2}" | take 9': [line for line in LINES if re.search(r"ch\s+\d ", line)][:9],
        "errors | field 4 | count_by_value | top 50": find_most_frequent([line.split()[3] for line in ERRORS], 50),
        "errors | field 3 | count_by_value": find_most_frequent(line.split()[2] for line in ERRORS),
        "log | field 2 ',' | take 3": ["b0", "b1", "b2"],
        "log | field 3 ',' | take 2": ["", ""],
        "log | field 4 ',' | count": ["0"],
        "log | field 6 | count": ["0"],
        "log | words | count": [str(len(words))],
        "log | words | distinct | sort | take 999": sorted(set(words), key=str.encode),
        "errors | sort desc | take 4": sorted(ERRORS, key=str.encode, reverse=True)[:4],
        "errors | top 4": sorted(ERRORS, key=str.encode, reverse=True)[:4],
        "log | field 4 | numbers | where c0 >= 100 | count": [str(sum(int(x.split()[3]) >= 100 for x in LINES))],
        "errors": ERRORS[:20],
    }
    assert dict(zip(expected, run_queries(data_directory, *expected), strict=True)) == expected


def test_samples(data_directory):
    first, again, other = run_queries(data_directory, *(f"log | sample 0.1 {seed} | take 9999" for seed in (1, 1, 2)))
    assert first == again != other
    assert abs(len(first) - 300) < 80 and not Counter(first) - Counter(LINES)


def test_where(data_directory):
    x = POINTS[:, 1]
    kept = {"<": x < 0.5, "<=": x <= 0.5, ">": x > 0.5, ">=": x >= 0.5, "==": x == 0.5, "!=": (x < 0.5) | (x > 0.5)}
    actual = run_queries(data_directory, *(f"points | where c1{comparison}0.5 | count" for comparison in kept))
    assert actual == [[str(mask.sum())] for mask in kept.values()]


def test_tables(data_directory):
    ascending, descending, top, distinct, counts, histogram, stats, words = run_queries(
        data_directory,
        "points | sort c1 | take 2000",
        "points | select c2 c1 | sort c1 desc | take 2000",
        "points | top 30 c1",
        "points | select c0 c2 | distinct | count",
        "points | count_by_value c0 | top 99",
        "points | where c0 > -1 | histogram c1 7",
        "points | stats c1 c2",
        "errors | words | stats",
    )
    assert (ascending[0], descending[0]) == ("c0\tc1\tc2", "c2\tc1")
    np.testing.assert_array_equal(parse_matrix(ascending[1:]), POINTS[np.argsort(POINTS[:, 1], kind="stable")])
    np.testing.assert_array_equal(parse_matrix(descending[1:])[:, 1], -np.sort(-POINTS[:, 1]))
    np.testing.assert_array_equal(parse_matrix(top[1:])[:, 1], -np.sort(-POINTS[:, 1])[:30])
    assert distinct == [str(len({(row[0], row[2]) for row in POINTS}))]
    assert sorted(map(tuple, parse_matrix(counts))) == sorted(Counter(POINTS[:, 0]).items())

    cells = POINTS[(POINTS[:, 0] > -1) & ~np.isnan(POINTS[:, 1]), 1]
    heights, edges = np.histogram(cells, 7)
    assert [int(line.split()[2]) for line in histogram] == heights.tolist()
    assert [float(line.split()[0]) for line in histogram] == pytest.approx(edges[:-1])

    def approximate_statistics(x, missing):
        return pytest.approx([len(x), missing, x.mean(), x.var(), x.min(), x.max()])

    assert [float(cell) for cell in stats[1].split()[1:]] == approximate_statistics(np.delete(POINTS[:, 1], 5), 1)
    numbers = np.array([int(line.split()[3]) for line in ERRORS])
    assert [float(cell) for cell in words[1].split()[1:]] == approximate_statistics(numbers, 4 * len(ERRORS))


def test_csv_columns_and_options(data_directory):
    (data_directory / "my data.csv").write_text("mass in kg;age;height\n1,5;30;7\n2,5;;8\n3,5;50;9\n")
    assert run_queries(
        data_directory,
        'table "my data.csv" | where "mass in kg" > 2 | select c2 age | take 5',
        'table "my data.csv" --columns height --separator ";" | top 1',
    ) == [["height\tage", "8\tnan", "9\t50"], ["height", "9"]]


def test_save(data_directory):
    script = 'errors | save "out"\npoints | where c0 > 0 | save "out.h5:/kept"\npoints | save "rows"\nlog | save "out"'
    _, err = run_script(data_directory, LOAD + script, status=2)
    assert "line 7" in err and "already exists" in err

    def read_parts(name):
        return "".join(part.read_text() for part in sorted((data_directory / name).glob("part-*"))).splitlines()

    assert read_parts("out") == ERRORS
    np.testing.assert_array_equal(parse_matrix(read_parts("rows")), POINTS)
    with h5py.File(data_directory / "out.h5") as file:
        np.testing.assert_array_equal(file["kept"], POINTS[POINTS[:, 0] > 0])


def test_names_lineage_and_help(data_directory):
    before, lineage, after, count, operators, one = run_queries(
        data_directory,
        "list",
        "lineage errors",
        "unpersist errors",
        "list",
        "errors | count",
        "help",
        "help top",
        "exit",
        "log",
    )
    assert before[0].split(maxsplit=4) == ["errors", "lines", "cached", "=", 'log | filter "ERROR" | cache']
    assert len(after) == 3 and not any("cached" in line for line in after)
    assert re.fullmatch(r'\(5\) filter "ERROR" #\d+ at input:2 \[memory\]', lineage[0])
    assert 'text "app.log"' in lineage[1] and count == [str(len(ERRORS))]
    documented = set(re.findall(r"^\| `(\w+)", (ROOT / "docs/shell.md").read_text(), re.MULTILINE))
    assert {line.split()[0] for line in operators[5:-2]} <= documented and one[0] in operators


SYNTAX_ERRORS = [
    ('errors | «fliter» "x"', "did you mean 'filter'?"),
    ("«erors» | count", "did you mean 'errors'?"),
    ('errors | filter "ü" | take «ten»', "the count must be a 64-bit integer of at least 0, not 'ten'"),
    ("errors | field «0»", "at least 1"),
    ("errors | take«»", "the count is missing"),
    ("errors | count «1 2»", "unexpected argument '1'; usage: count"),
    ('errors | filter «"open»', "unterminated string"),
    ("errors | filter «“x”»", "typographic"),
    ("errors «|»", "expected an operator or a name after '|'"),
    ("errors | «|» count", "expected an operator or a name, not '|'"),
    ("errors «count»", "expected | before 'count'"),
    ("«count»", "needs an input"),
    ("errors | «text» a", "only start"),
    ("errors | «help»", "line of its own"),
    ('errors = «text "absent.log"» | cache', "No such file"),
    ("errors = log | «count»", "only a dataset can be named"),
    ("«sort» = log", "is an operator"),
    ("log | cache | count | «take 1»", "nothing can follow 'count'"),
    ('log | «grep "("»', "bad pattern"),
    ("log | sample «2»", "from 0 to 1"),
    ("log | «where» c0 > 1", "takes a table"),
    ('log | save «"x.h5:/x"»', "only a table"),
    ("points | «words»", "takes lines"),
    ("points | where «c3» > 1", "the columns are c0, c1, c2"),
    ("points | where c0 «is» 1", "one of <"),
    ("points | «sort»", "expected one of the columns"),
    ("points | histogram c0 «99999999»", "from 1 to 10000"),
    ('table "run.h5:/points" «--colums» 1', "unknown option '--colums'"),
    ('table "run.h5:/points" --raw --header «maybe»', "--header must be 'yes' or 'no', not 'maybe'"),
]


def test_syntax_errors_mark_their_range_and_preserve_names(data_directory):
    lines = [re.sub("[«»]", "", marked) for marked, _ in SYNTAX_ERRORS]
    out, err = run_script(data_directory, LOAD + "\n".join([*lines, "errors | count", "list"]), status=2)
    assert out.splitlines()[0] == str(len(ERRORS)) and out.count("cached") == 1
    error_lines = err.splitlines()[1:]
    assert len(error_lines) == 3 * len(SYNTAX_ERRORS)
    for i, (marked, cause) in enumerate(SYNTAX_ERRORS):
        message, output, pointer = error_lines[3 * i : 3 * i + 3]
        begin, end = marked.index("«"), marked.index("»") - 1
        assert message.startswith(f"rekindle: line {i + 4}: ") and cause in message
        assert (output, pointer) == ("  " + lines[i], " " * (2 + begin) + "^" + "~" * (end - begin - 1))


@pytest.mark.parametrize("launcher", [(), PLAIN_MPIRUN, SUPERVISED])
def test_a_script_with_a_bom_and_crlf(data_directory, launcher):
    script = "\ufeff# a comment\n\n" + LOAD + "errors | count\nerrors | take 1"
    out, _ = run_script(data_directory, script.replace("\n", "\r\n"), launcher=launcher)
    assert out == f"{len(ERRORS)}\n{ERRORS[0]}\n"


class Shell(Terminal):
    def __init__(self, directory, launcher=(), *options):
        super().__init__([*launcher, *SHELL, *options], {"HOME": str(directory), "LC_ALL": "C"}, directory)
        self.expect("Type help")
        self.wait_for_prompt()

    def wait_for_prompt(self):
        output = self.expect(r"(^|\n)> ")
        self.wait_until(lambda: not self.echoes)
        return output

    def run_query(self, keys):
        """What appears between the line and the next prompt, except notes in parentheses."""
        self.type(keys + "\r")
        self.expect("\n")
        return [line for line in self.wait_for_prompt().splitlines()[:-1] if not line.startswith("(")]


@pytest.mark.parametrize("launcher", [(), SUPERVISED])
def test_editing_history_and_completion(data_directory, launcher):
    count = [str(len(ERRORS))]
    (data_directory / "escape.txt").write_text("a\x1b[2Jb\n")
    with Shell(data_directory, launcher) as shell:
        assert shell.run_query('errors = te\t"ap\t| fil\tERROR | ca\t') == []
        assert shell.run_query("| counx\x7ft\x01err\t") == count  # Backspace, Ctrl-A
        assert shell.run_query("\x1b[A") == count  # up
        assert shell.run_query("errors | filter Zürich | count") == [str(sum("Zürich" in line for line in ERRORS))]
        assert shell.run_query("text esc\t") == [r"a\x1b[2Jb"]
        shell.run_query('p = table "run.h5:/points"')
        shell.type("p | where c\t")
        shell.expect(r"c0  c1  c2[\s\S]*where c")
        shell.type("\x03")
        shell.wait_for_prompt()
        assert shell.run_query("p | count") == ["2000"]
        shell.type("\x04")
        assert shell.finish() == 0 and shell.echoes
    with Shell(data_directory, launcher) as shell:
        assert shell.run_query("\x1b[A\x1b[A\x01\x1b[3~q") == []  # up twice, Ctrl-A, Delete
        assert shell.run_query("q | count") == ["2000"]
        shell.type("quit\r")
        assert shell.finish() == 0


@pytest.fixture
def slow_query(data_directory):
    """A query that takes minutes: the same megabyte, many times over, through a costly pattern."""
    (data_directory / "big").write_text("".join(RNG.choice(list("ab"), 1 << 20)).replace("a" * 12, "\n"))
    return f'text "{",".join(["big"] * 200)}"' + ' | grep "a[ab]{200}c|b.*$^|$"' * 3 + " | sort"


@pytest.mark.parametrize("launcher", [(), SUPERVISED])
def test_ctrl_c_cancels_only_the_query(data_directory, launcher, slow_query):
    with Shell(data_directory, launcher) as shell:
        shell.run_query('errors = text "app.log" | filter ERROR | cache')
        for query in (f"errors = {slow_query} | cache", f'{slow_query} | save "out"'):
            shell.type(query + "\r")
            shell.expect(r"\] +\d+/\d+")  # the bar
            shell.type("\x03")
            shell.expect("cancelled")
            shell.wait_for_prompt()
            assert shell.run_query("errors | count") == [str(len(ERRORS))]
        shell.type("\x04")
        assert shell.finish() == 0
    assert not [path for path in data_directory.iterdir() if path.name == "out" or "staging" in path.name]


def test_ctrl_c_ends_a_script(data_directory, slow_query):
    (data_directory / "script").write_text(f'{slow_query} | count\ntext "app.log" | save "out"\n')
    with Terminal(["sh", "-c", 'exec "$@" < script', "-", *SHELL], cwd=data_directory) as terminal:
        terminal.expect(r"\] +\d+/\d+")
        terminal.type("\x03")
        assert terminal.finish() == 130
    assert "line 1: cancelled" in terminal.text and not (data_directory / "out").exists()


def test_killing_workers_between_queries_changes_no_answer(data_directory):
    queries = ["errors | field 4 | count_by_value | top 5", "errors | sample 0.01", "p | stats", "errors | count"]
    with Shell(data_directory, SUPERVISED) as shell:
        shell.run_query('errors = text "app.log" | filter ERROR | cache')
        shell.run_query('p = table "run.h5:/points" | sort c0 | cache')
        before = [shell.run_query(query) for query in queries]
        assert before[-1] == [str(len(ERRORS))]
        for rank in (2, 1):
            (pid,) = set(find_processes_by_environment(f"HOME={data_directory}\0")) & set(
                find_processes_by_environment(f"OMPI_COMM_WORLD_RANK={rank}\0")
            )
            os.kill(pid, signal.SIGKILL)
            after = [shell.run_query(query) for query in queries]
            assert [[line for line in lines if not line.startswith("rekindle:")] for lines in after] == before
            assert shell.text.count(f"lost rank {rank}") == shell.text.count(f"loss of rank {rank}") == 1
        shell.type("\x04")
        assert shell.finish() == 0


def test_typing_under_plain_mpirun(data_directory):
    with Terminal([*PLAIN_MPIRUN, *SHELL], cwd=data_directory) as terminal:
        terminal.expect("use rekindle-run.*\n> ")
        terminal.type('oops\rtext "app.log" | count\r')
        terminal.expect(r"unknown name or operator 'oops'[\s\S]*3000\n.*\n> ")
        terminal.type("\x04")
        assert terminal.finish() == 0


def test_rank_0_on_another_host_reads_what_is_relayed(data_directory):
    remote_tty = ["env", "REKINDLE_TTY=/dev/null", "REKINDLE_TTY_HOST=elsewhere"]
    out, _ = run_script(data_directory, 'oops\ntext "app.log" | count\n', launcher=[*PLAIN_MPIRUN, *remote_tty])
    assert re.search(r"on the host of rank 0.\n> unknown name[\s\S]*\n> 3000\n", out)


def test_patterns_and_filters_match_latin1_lines(tmp_path):
    (tmp_path / "log").write_bytes("ERROR café disk\nINFO\n".encode("latin-1") + "ERROR café disk\n".encode())
    steps = ['grep "ERROR.*disk"', "filter café", "exclude café"]
    assert run_script(tmp_path, "".join(f"text log | {step} | count\n" for step in steps))[0] == "2\n2\n1\n"


def test_large_integers_are_rounded_only_on_request(tmp_path):
    (tmp_path / "ids").write_text(f"{2**60}\n{2**60 + 1}\n")
    for query in ["numbers | distinct | count", f"numbers --round-integers | where c0 == {2**60 + 1} | count"]:
        out, err = run_script(tmp_path, f"text ids | {query}\n", status=2)
        assert out == "" and f"a double cannot hold the integer {2**60 + 1}" in err
    assert run_script(tmp_path, f"text ids | numbers --round-integers | where c0 == {2**60} | count\n")[0] == "2\n"
