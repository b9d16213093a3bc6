"""A resumed run has the result of an uninterrupted run, or is rejected with the reason."""

import math
import os
import re
import signal
import subprocess

import pytest
from compiler import compile_cpp
from harness import AS_ROOT, BIN, MPIRUN, run

ITERATIONS = 6
VALUES = range(1, 11)


@pytest.fixture
def launch(tmp_path):
    """Runs test-resume with checkpoints. Upper-case keywords are its environment variables."""

    def launch_program(*args, program="test-resume", status=0, ranks=None, **variables):
        env = {name: str(value) for name, value in variables.items()}
        return run(program, *args, "--checkpoint-dir", "saved", cwd=tmp_path, status=status, ranks=ranks, env=env)

    return launch_program


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def compute_parameters_result(body=0):
    values = list(VALUES)
    for iteration in range(ITERATIONS):
        schedule = 1 if iteration < 3 else 2
        values = [
            (value * 1.5 + body + iteration) * schedule + side for value, side in zip(values, VALUES, strict=True)
        ]
    return pytest.approx(sum(values), rel=1e-5)


def make_other_build(tmp_path):
    notes = subprocess.check_output(["readelf", "--notes", BIN / "test-resume"], text=True)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    other = tmp_path / "other-build"
    other.write_bytes((BIN / "test-resume").read_bytes().replace(build_id, build_id[::-1]))
    other.chmod(0o755)
    return other


@pytest.mark.parametrize("stop_at", range(ITERATIONS - 1))
def test_unchanged_parameters_resume_from_every_iteration(launch, stop_at):
    launch("parameters", STOP_AT=stop_at, status=75)
    # The schedule first changes in iteration 3. Right after a checkpoint, a changed parameter would look the same.
    options = ["--trust-bound-values"] if stop_at == 2 else []
    if options:
        assert "--trust-bound-values" in launch("parameters", status=2).err
    resumed = launch("parameters", *options, HINT=7)
    assert float(resumed.out) == compute_parameters_result()
    assert f"resumed_from_round {stop_at + 1}\n" in resumed.err


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"START": 2}, "the lineage of the RDDs that the loop starts from"),
        ({"SIDE": 2}, "map at resume.cpp"),
        ({"BROADCAST": 4}, "broadcast at resume.cpp"),
        ({"BROADCAST": 2, "DIVISOR": 3}, "broadcast at resume.cpp"),
        ({"BODY": 1}, "had one value in all of its 4 earlier uses"),
    ],
    ids=["start", "side", "broadcast", "swapped", "body"],
)
def test_a_changed_parameter_is_rejected_and_no_file_changes(launch, tmp_path, change, reason):
    launch("parameters", STOP_AT=3, status=75)
    before = read_tree(tmp_path)
    assert reason in launch("parameters", status=2, **change).err
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize("name", ["FIRST", "ON_THREAD", "RATE", "PERIODIC", "PARTITIONS"])
def test_no_other_value_hides_a_changed_parameter(launch, name):
    launch("hidden", STOP_AT=2, status=75)
    assert "belong" in launch("hidden", status=2, **{name: 3}).err
    resumed = launch("hidden")
    assert resumed.out == run("test-resume", "hidden").out
    assert "resumed_from_round 3\n" in resumed.err


def test_a_restored_rdd_keeps_the_partitioning_of_an_outer_sort(launch):
    launch("sorted", STOP_AT=2, status=75)
    assert launch("sorted").out == f"3 {sum(VALUES) * ITERATIONS}"


def test_generated_inputs_are_compared_unless_the_program_rewrites_them(launch, tmp_path):
    launch("generated", STOP_AT=2, status=75)
    launch("generated", KILL_AT=4, status=-signal.SIGKILL)
    for path in (tmp_path / "download.txt", tmp_path / "read-once.txt"):
        text, modified_ns = path.read_text(), path.stat().st_mtime_ns
        path.write_text("corrected\n")
        assert f"the input {path}" in launch("generated", status=2).err
        path.write_text(text)
        os.utime(path, ns=(modified_ns, modified_ns))
    expected = sum(VALUES) * 2**ITERATIONS * math.factorial(ITERATIONS)
    assert float(launch("generated").out) == pytest.approx(expected, rel=1e-5)


def test_accumulator_updates_return_to_the_rdds_of_their_own_thread(launch):
    launch("thread-accumulators", STOP_AT=2, status=75)
    assert launch("thread-accumulators").out == f"{len(VALUES)} {len(VALUES)}"


def test_a_loop_whose_threads_add_to_an_accumulator_is_rejected(launch):
    launch("nested-thread", STOP_AT=2, status=75)
    assert "another thread added to an accumulator" in launch("nested-thread", status=2).err


def test_a_finished_job_whose_loop_binds_values_runs_it_again(launch):
    assert float(launch("parameters").out) == compute_parameters_result()
    launch("parameters", BODY=1, STOP_AT=1, status=75)
    resumed = launch("parameters", BODY=1)
    assert float(resumed.out) == compute_parameters_result(body=1)
    assert "resumed_from_round 2\n" in resumed.err


def test_another_build_with_the_same_version_compares_broadcasts(launch, tmp_path):
    other = make_other_build(tmp_path)
    launch("parameters", STOP_AT=3, VERSION=1, status=75)
    assert "broadcast at" in launch("parameters", program=other, VERSION=1, BROADCAST=4, status=2).err
    assert float(launch("parameters", program=other, VERSION=1).out) == compute_parameters_result()


@pytest.mark.parametrize("change", ["edit", "add", "remove"])
def test_an_input_listed_in_the_loop_is_compared(launch, tmp_path, change):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("line\n")
    launch("inputs", "*.txt", STOP_AT=1, status=75)
    launch("inputs", "*.txt", STOP_AT=3, status=75)
    changed = tmp_path / ("c.txt" if change == "add" else "b.txt")
    if change == "remove":
        changed.unlink()
    else:
        changed.write_text("more\nlines\n")
    assert f"the input {changed}" in launch("inputs", "*.txt", status=2).err


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_changed_shared_library_is_rejected(launch, tmp_path, build_id):
    def build_plugin(factor):
        (tmp_path / "plugin.cpp").write_text(f'extern "C" int get_factor() {{ return {factor}; }}\n')
        flags = ("-shared", "-fPIC", f"-Wl,--build-id={build_id}", "-o", tmp_path / "libplugin.so")
        assert compile_cpp(tmp_path / "plugin.cpp", *flags).returncode == 0

    build_plugin(2)
    launch("plugin", "./libplugin.so", STOP_AT=1, status=75)
    build_plugin(3)
    assert "the build of the library libplugin.so" in launch("plugin", "./libplugin.so", status=2).err
    build_plugin(2)
    assert float(launch("plugin", "./libplugin.so").out) == sum(VALUES) * 2**ITERATIONS


@pytest.mark.parametrize("stop_at", [0, 3])
@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_accumulators_survive_a_resume(launch, tmp_path, stop_at, is_rebuilt):
    uninterrupted = run("test-resume", "accumulators").out
    count, total, *order = uninterrupted.split()
    assert int(count) == 2 * len(VALUES)
    expected_total = 0.1 + math.fsum(1 / (value + index) for value in VALUES for index in range(ITERATIONS))
    assert float.fromhex(total) == pytest.approx(expected_total, rel=1e-14)
    assert [int(entry) for entry in order] == [sign * index for index in range(ITERATIONS) for sign in (-1, 1)]

    program = make_other_build(tmp_path) if is_rebuilt else "test-resume"
    launch("accumulators", STOP_AT=stop_at, VERSION=1, status=75, ranks=3)
    launch("accumulators", program=program, STOP_AT=4, VERSION=1, status=75)
    assert launch("accumulators", program=program, VERSION=1).out == uninterrupted
    assert launch("accumulators", program=program, VERSION=1).out == uninterrupted


def test_a_chain_of_rdd_checkpoints_keeps_accumulators_and_compares_lineage(launch):
    launch("chain", STOP_AT=4, status=75)
    assert "has other input, arguments or lineage" in launch("chain", BODY=3, status=2).err
    assert launch("chain").out == f"{sum(VALUES) * 2**ITERATIONS} {len(VALUES) * ITERATIONS}"


def compute_threads_result(extra_power):
    sums = [sum(VALUES) * factor ** (ITERATIONS + extra_power) for factor in range(1, 5)]
    return " ".join(map(str, [*sums, len(VALUES) * (1 + 4 * ITERATIONS)]))


@pytest.mark.parametrize("ranks", [None, 3])
def test_loops_on_threads_stop_together_and_resume_their_own_checkpoints(launch, ranks):
    launch("threads", "distinct", STOP_AT=2, status=75, ranks=ranks)
    resumed = launch("threads", "distinct", REVERSE=1, ranks=ranks)
    assert resumed.out == compute_threads_result(extra_power=1)
    assert "resuming from the checkpoint" in resumed.err


def test_loops_that_cannot_be_distinguished_are_never_resumed(launch):
    assert "give each its own name" in launch("threads", "equal", VERSION=1).err
    second = launch("threads", "equal", VERSION=1, REVERSE=1)
    assert second.out == compute_threads_result(extra_power=0)
    assert "resuming" not in second.err


def test_saved_output_survives_a_resume_and_is_never_replaced(launch, tmp_path):
    launch("saves", STOP_AT=1, status=75)
    launch("saves", KILL_AT=3, status=-signal.SIGKILL)
    before = read_tree(tmp_path)
    assert "saved other content there" in launch("saves", START=2, status=2).err
    assert read_tree(tmp_path) == before

    resumed = launch("saves", ranks=3)
    assert float(resumed.out) == sum(VALUES) * 2**ITERATIONS
    assert "resumed_from_round 2\n" in resumed.err
    for iteration in range(ITERATIONS):
        text = "".join(path.read_text() for path in sorted(tmp_path.glob(f"step-{iteration}/part-*")))
        assert [float(token) for token in text.split()] == [value * 2**iteration for value in VALUES]
    assert list(tmp_path.glob(".rekindle-*")) == []


def test_a_loop_that_fills_an_open_file_is_rejected(launch, tmp_path):
    assert "cannot be resumed" in launch("open-output", STOP_AT=2, status=75).err
    assert "steps.h5, which was opened before the loop" in launch("open-output", status=2).err
    assert not (tmp_path / "steps.h5").exists()


def test_a_part_that_cannot_be_read_is_not_treated_as_corrupt(launch, tmp_path):
    launch("parameters", STOP_AT=3, status=75)
    part = min(tmp_path.glob("saved/*/rdd-*/part-*"))
    part.rename(tmp_path / "intact")
    part.symlink_to("/proc/self/mem")  # every read at offset 0 fails with EIO
    assert "cannot read the checkpoint" in launch("parameters", status=2).err
    (tmp_path / "intact").replace(part)
    assert "resumed_from_round 4\n" in launch("parameters").err


def test_a_worker_without_the_mount_removes_nothing(launch, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("creating a mount namespace needs root")
    launch("parameters", STOP_AT=3, status=75)
    before = read_tree(tmp_path)
    program = [str(BIN / "test-resume"), "parameters", "--checkpoint-dir", "saved"]
    without_mount = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none saved && exec "$@"', "sh", *program]
    command = [*MPIRUN, "-n", "1", *program, ":", "-n", "1", *without_mount]
    result = subprocess.run(
        command, cwd=tmp_path, env={**os.environ, **AS_ROOT}, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 2 and "the file is valid on the driver" in result.stderr
    assert read_tree(tmp_path) == before
