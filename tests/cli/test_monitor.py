import re
import xml.etree.ElementTree as xml
from html.parser import HTMLParser

import pytest
from harness import BIN, MPIRUN, ROOT, run
from terminal import Terminal

MARKUP_TEXT = "</title></svg><script>alert(1)</script><img src=x onerror='a()'>\"&amp;\x1b[2Jé"
LOG_PREFIX = r"rekindle: \d\d:\d\d:\d\d\.\d{3} rank 0 "


def get_call_site(label):
    """The call site that the program marks with this label."""
    lines = (ROOT / "tests/programs/monitor.cpp").read_text().splitlines()
    return next(f"monitor.cpp:{i}" for i, line in enumerate(lines, 1) if line.endswith(f"// site: {label}"))


class Page(HTMLParser):
    """A report, parsed into an element tree."""

    def __init__(self, path):
        super().__init__()
        self.root = xml.Element("root")
        self._open_elements = [self.root]
        self.feed(path.read_text(encoding="utf-8"))
        assert self._open_elements == [self.root]
        self.totals = {item[0].text: item[1].text for item in self.root.find(".//dl")}
        header, *rows = [[get_text(cell) for cell in row] for row in self.root.iter("tr")] or [[]]
        self.stages = {row[0]: dict(zip(header, row, strict=True)) for row in rows}
        self.boxes = {box[0].text: box.get("class").split() for box in self.find_by_class("box")}

    def handle_starttag(self, tag, attributes):
        element = xml.SubElement(self._open_elements[-1], tag, dict(attributes))
        if tag != "meta":
            self._open_elements.append(element)

    def handle_endtag(self, tag):
        assert self._open_elements.pop().tag == tag

    def handle_data(self, data):
        parent = self._open_elements[-1]
        if len(parent):
            parent[-1].tail = (parent[-1].tail or "") + data
        else:
            parent.text = (parent.text or "") + data

    def find_by_class(self, name, within=None):
        return [e for e in (self.root if within is None else within).iter() if name in e.get("class", "").split()]


def get_text(element):
    return "".join(element.itertext())


@pytest.fixture
def run_with_report(tmp_path):
    def run_scenario(*args, **options):
        result = run("test-monitor", *args, "--report", tmp_path / "run.html", **options)
        assert [path.name for path in tmp_path.iterdir()] == ["run.html"]
        return Page(tmp_path / "run.html"), result

    return run_scenario


@pytest.mark.parametrize("launcher", [[], [*MPIRUN, "--with-ft", "ulfm", "-n", 2], [BIN / "rekindle-run", "-n", 2]])
def test_bars_on_a_terminal(launcher):
    with Terminal([*launcher, BIN / "test-monitor", "slow", 150, "a\x1b[2Jb", "--threads", 1]) as terminal:
        assert terminal.finish() == 0
    finished_counts = [int(count) for count in re.findall(r"\[[=> ]{25}\] +(\d)/8", terminal.text)]
    assert finished_counts == sorted(finished_counts) and len(set(finished_counts)) >= 3
    bar, output = terminal.get_visible_lines()
    assert re.fullmatch(rf"\[={{25}}\] +8/8 +[\d.]+ s  a \[2Jb at {get_call_site('map')}", bar)
    assert output == "8"


def test_bars_fit_the_terminal_and_short_stages_are_erased():
    with Terminal([BIN / "test-monitor", "slow", 400, "n" * 200, "--threads", 8], columns=50) as terminal:
        assert terminal.finish() == 0
    bars = re.findall(r"\x1b\[\?7l(.*?)\x1b\[K", terminal.text)
    assert bars and all(len(bar) < 50 for bar in bars)
    assert terminal.get_visible_lines() == ["8"]


@pytest.mark.parametrize(
    "script", ['"$@" --quiet', '"$@" 2>/dev/null', 'TERM=dumb "$@"', 'mpirun -n 1 "$@" 2>/dev/null']
)
def test_no_bars_when_quiet_redirected_or_on_a_dumb_terminal(script):
    script = script.replace("mpirun", " ".join(MPIRUN))
    with Terminal(["sh", "-c", script, "-", BIN / "test-monitor", "slow", 500, "x", "--threads", 8]) as terminal:
        assert terminal.finish() == 0
    assert terminal.text == "8\n"


def test_progress_is_logged_periodically_without_a_terminal():
    assert run("test-monitor", "slow", 300, "brief", "--threads", 8).err == ""
    log = run("test-monitor", "slow", 700, "long", "--threads", 1).err
    message = rf"after 5\.\d\d s and 0 stages: long at {get_call_site('map')}, \d of 8 tasks done"
    assert re.fullmatch(rf"{LOG_PREFIX}info: {message}\n", log)


@pytest.mark.parametrize(
    ("options", "consequence"),
    [([], "its partitions are reassigned to the remaining workers"), (["--spares", 1], "spare rank 3 replaces it")],
)
def test_a_loss_and_its_recovery(run_with_report, options, consequence):
    # The rank is killed at its first task of the count, so its cached partitions are lost.
    lost_count = 4 if options else 3
    page, result = run_with_report(
        "slow", 20, "x", "--threads", 1, *options, ranks=4, faults=f"task-start:2:{lost_count + 1}"
    )
    levels, lines = map(list, zip(*re.findall(rf"^{LOG_PREFIX}(\w+): (.*)", result.err, re.MULTILINE), strict=True))
    assert levels == ["warning", "info"]
    assert lines[0] == f"lost rank 2; {consequence}"
    assert re.fullmatch(rf"recovered from the loss of rank 2; rebuilt {lost_count} partitions in [\d.]+ m?s", lines[1])
    assert result.err.count("rekindle: ") == 2 and result.out == "8\n"

    assert [marker[0].text for marker in page.find_by_class("incident")] == lines
    assert (page.totals["Ranks lost"], page.totals["Partitions rebuilt"]) == ("1", str(lost_count))
    stage = page.stages[f"x {get_call_site('map')}"]
    assert (stage["Runs"], stage["Tasks"], stage["Rebuilt"]) == ("2", str(8 + lost_count), str(lost_count))
    assert {"cached", "rebuilt"} <= set(page.boxes[f"x at {get_call_site('map')}"])
    lanes = {lane[0].text: lane for lane in page.find_by_class("lane")}
    assert [name for name, lane in lanes.items() if page.find_by_class("lost", lane)] == ["rank 2"]
    rebuilding_lanes = [name for name, lane in lanes.items() if page.find_by_class("rebuild", lane)]
    assert ("spare 3" in rebuilding_lanes if options else rebuilding_lanes) and "rank 2" not in rebuilding_lanes


def test_quiet_still_logs_a_loss_and_its_recovery():
    log = run("test-monitor", "slow", 20, "x", "--threads", 1, "--quiet", ranks=3, faults="task-start:2:2").err
    assert re.search(rf"{LOG_PREFIX}warning: lost rank 2;", log)
    assert re.search(rf"{LOG_PREFIX}info: recovered from the loss of rank 2;", log)


def test_log_records_do_not_share_a_line_with_a_bar():
    command = [*MPIRUN, "--with-ft", "ulfm", "-n", 3, BIN / "test-monitor", "slow", 300, "x", "--threads", 1]
    with Terminal(command, env={"REKINDLE_TEST_FAULTS": "task-start:2:3"}) as terminal:
        terminal.finish()
    assert "/8" in terminal.text.partition("lost rank 2")[0]
    records = [line for line in terminal.get_visible_lines() if "rekindle: " in line]
    assert len(records) == 2 and all(re.match(LOG_PREFIX, record) for record in records)
    assert "8" in terminal.get_visible_lines()


def test_a_long_stage_with_too_few_partitions_is_reported_once(run_with_report):
    page, result = run_with_report("slow", 3200, "sweep", "--threads", 9)
    notice = f"sweep at {get_call_site('map')} has 8 partitions for 9 task threads"
    assert re.fullmatch(rf"{LOG_PREFIX}warning: {notice}.*\n", result.err)
    assert sum(notice in get_text(item) for item in page.find_by_class("incident")) == 1


def test_time_and_skew(run_with_report):
    page, _ = run_with_report("skew", "--threads", 8)
    stage = page.stages[f"count {get_call_site('skew')}"]
    # Seven tasks sleep for 50 ms and one for 250 ms; a busy machine can only add to that.
    milliseconds = {
        name: float(stage[name].split()[0]) * (1 if "ms" in stage[name] else 1000) for name in ("Time", "Task time")
    }
    assert 250 <= milliseconds["Time"] < milliseconds["Task time"] and milliseconds["Task time"] >= 600
    assert float(stage["Skew"].rstrip("×")) == pytest.approx(250 / 75, rel=0.4)
    assert set(page.boxes) == {
        f"range at {get_call_site('range')}",
        f"map at {get_call_site('map')}",
        f"count at {get_call_site('skew')}",
    }
    assert len(page.find_by_class("edge")) == 2


def test_shuffle_spill_and_cache(run_with_report):
    shuffle, cached = f"repartition {get_call_site('shuffle')}", f"range {get_call_site('cached')}"
    large_budget, _ = run_with_report("memory", ranks=3)
    # The RDD has 2**20 numbers of 8 bytes.
    assert large_budget.stages[cached]["Cached"] == large_budget.stages[shuffle]["Shuffled"] == "8.00 MB"
    assert large_budget.stages[shuffle]["Sent"] == "4.00 MB"  # half of them stay on their worker
    assert (large_budget.stages[shuffle]["Cache hits"], large_budget.totals["Spilled"]) == ("8 of 8", "0 B")

    small_budget, _ = run_with_report("memory", "--memory", "2M", "--threads", 1)
    assert re.fullmatch("[0-2] of 8", small_budget.stages[shuffle]["Cache hits"])
    assert float(small_budget.stages[shuffle]["Spilled"].removesuffix(" MB")) >= 6


def test_a_failed_job_and_text_that_looks_like_markup(run_with_report):
    page, _ = run_with_report("fail", MARKUP_TEXT + "\udcff", status=1)
    displayed = MARKUP_TEXT.replace("\x1b", " ") + "\ufffd"
    assert get_text(page.find_by_class("state")[0]) == "Failed with status 1"
    assert get_text(page.root.find(".//*[@id='error']")).startswith(
        f"{displayed} (in {displayed} at {get_call_site('map')}, partition 5"
    )
    assert get_text(page.root.find(".//h1")) == f"test-monitor fail {displayed}"
    assert "failed" in page.boxes[f"{displayed} at {get_call_site('map')}"]
    assert [marker[0].text for marker in page.find_by_class("incident")] == [f"job 1 failed: {displayed}"]
    for element in page.root.iter():
        assert element.tag not in ("script", "img", "link", "iframe", "a")
        assert not any(name.startswith("on") or name in ("src", "href") for name in element.attrib)


def test_a_report_when_all_workers_are_lost(run_with_report):
    page, _ = run_with_report("slow", 0, "x", ranks=2, faults="task-start:1", status=None)
    assert "all workers are lost" in get_text(page.root.find(".//*[@id='error']"))
    assert page.totals["Ranks lost"] == "1"


def test_ten_thousand_iterations_make_a_small_page(run_with_report, tmp_path):
    page, _ = run_with_report("iterations", 10_000)
    assert page.stages[f"count {get_call_site('iteration')}"]["Runs"] == page.totals["Jobs"] == "10000"
    assert len(page.stages) < 20 and page.find_by_class("back-edge")
    assert (tmp_path / "run.html").stat().st_size < 100_000


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("absent/r.html", "No such file"),
        ("directory.html", "Is a directory"),
        ("data.csv/r.html", "Not a directory"),
        ("data.csv", "ends in .html"),
    ],
)
def test_an_invalid_report_path_is_rejected_before_the_first_job(tmp_path, path, cause):
    (tmp_path / "directory.html").mkdir()
    (tmp_path / "data.csv").write_text("1,2\n")
    result = run("test-monitor", "slow", 0, "x", "--report", path, cwd=tmp_path, status=2)
    assert result.out == "" and path in result.err and cause in result.err
    assert (tmp_path / "data.csv").read_text() == "1,2\n"
