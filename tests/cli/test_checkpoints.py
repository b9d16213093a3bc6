"""Durable checkpoints: `ctx.iterate` and `Rdd::checkpoint`."""

import functools
import re
import signal
import subprocess

import pytest
from harness import BIN, run

PROGRAM = "test-checkpoints"
CHECKPOINT_OPTIONS = ("--checkpoint-dir", "saved")
EVERY_ITERATION = (*CHECKPOINT_OPTIONS, "--checkpoint-every", 0)
CELLS = "".join(f"{key}\n" for key in range(60))


@pytest.fixture
def work_directory(tmp_path):
    (tmp_path / "cells.txt").write_text(CELLS)
    return tmp_path


def run_loop(directory, *options, iterations=12, kind="hash", **settings):
    return run(PROGRAM, "loop", "cells.txt", iterations, kind, *options, cwd=directory, **settings)


def make_signal_env(iteration, number=signal.SIGUSR1):
    return {"SIGNAL_IN_ITERATION": str(iteration), "SIGNAL": str(int(number))}


@pytest.fixture(scope="module")
def get_reference_output(tmp_path_factory):
    """The output of a run without checkpoints."""
    directory = tmp_path_factory.mktemp("reference")
    (directory / "cells.txt").write_text(CELLS)
    return functools.cache(lambda **parameters: run_loop(directory, **parameters).out)


def test_the_loop_matches_a_python_reference(get_reference_output):
    weights = {key: 1 / (key + 1) for key in range(60)}
    cells = weights
    for _ in range(12):
        cells = {(key * 7 + 1) % 60: value * 0.9 + weights[key] for key, value in cells.items()}
    printed = {
        int(line.split()[0]): float.fromhex(line.split()[1]) for line in get_reference_output().splitlines()[:60]
    }
    assert printed == pytest.approx(cells, rel=1e-14)


@pytest.mark.parametrize("kind", ["hash", "custom", "range"])
def test_sigusr1_checkpoints_and_any_number_of_ranks_resumes(work_directory, get_reference_output, kind):
    stopped = run_loop(work_directory, *CHECKPOINT_OPTIONS, kind=kind, ranks=3, env=make_signal_env(4), status=75)
    assert stopped.out == ""
    run_loop(work_directory, *CHECKPOINT_OPTIONS, kind=kind, env=make_signal_env(8), status=75)
    resumed = run_loop(work_directory, *CHECKPOINT_OPTIONS, kind=kind, ranks=4)
    assert resumed.out == get_reference_output(kind=kind)
    assert "resumed_from_round 8\n" in resumed.err


def test_another_build_resumes_only_if_it_declares_the_same_version(work_directory, get_reference_output):
    notes = subprocess.check_output(["readelf", "--notes", BIN / PROGRAM], text=True)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    other = work_directory / "other-build"
    other.write_bytes((BIN / PROGRAM).read_bytes().replace(build_id, build_id[::-1]))
    other.chmod(0o755)

    def resume_other_build(directory, status=0, **env):
        arguments = ("loop", "cells.txt", 12, "custom", "--checkpoint-dir", directory)
        return run(other, *arguments, cwd=work_directory, env=env, status=status)

    run_loop(work_directory, "--checkpoint-dir", "plain", kind="custom", env=make_signal_env(4), status=75)
    assert "the build of the program" in resume_other_build("plain", status=2).err
    run_loop(work_directory, *CHECKPOINT_OPTIONS, kind="custom", env={**make_signal_env(4), "VERSION": "1"}, status=75)
    assert "checkpoint version" in resume_other_build("saved", status=2, VERSION="2").err
    resumed = resume_other_build("saved", VERSION="1")
    assert resumed.out == get_reference_output(kind="custom")
    assert "resumed_from_round 4\n" in resumed.err


@pytest.mark.parametrize(
    "fault, resumed_from",
    [
        ({"env": make_signal_env(37, signal.SIGKILL)}, 36),
        ({"faults": "checkpoint-part:0:365"}, 35),
        ({"faults": "checkpoint-commit:0:37"}, 36),
        ({"faults": "checkpoint-committed:0:37"}, 37),
    ],
    ids=["in the iteration", "among the parts", "before the commit", "after the commit"],
)
def test_a_job_killed_in_iteration_37_of_100_resumes_on_other_ranks(
    work_directory, get_reference_output, fault, resumed_from
):
    run_loop(work_directory, *EVERY_ITERATION, iterations=100, status=-signal.SIGKILL, **fault)
    resumed = run_loop(work_directory, *CHECKPOINT_OPTIONS, iterations=100, ranks=3)
    assert resumed.out == get_reference_output(iterations=100)
    assert f"resumed_from_round {resumed_from}\n" in resumed.err


def test_a_worker_killed_while_it_writes_changes_nothing(work_directory, get_reference_output):
    result = run_loop(work_directory, *EVERY_ITERATION, ranks=4, faults="checkpoint-part:2:9")
    assert result.out == get_reference_output() and "lost rank 2" in result.err
    assert list(work_directory.glob("saved/**/partial-*")) == []


def test_two_checkpoints_are_retained_and_a_constant_rdd_is_written_once(work_directory, get_reference_output):
    assert run_loop(work_directory, *EVERY_ITERATION).out == get_reference_output()
    assert len(list(work_directory.glob("saved/diffusion.1/round-*"))) == 2
    assert len(list(work_directory.glob("saved/diffusion.1/rdd-*"))) == 1 + 2 * 2


def flip_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-20])


@pytest.mark.parametrize(
    "corrupt_file", [flip_bit, truncate_file, lambda path: path.unlink()], ids=["flipped", "truncated", "missing"]
)
def test_a_corrupt_part_falls_back_to_the_previous_checkpoint(work_directory, get_reference_output, corrupt_file):
    run_loop(work_directory, *CHECKPOINT_OPTIONS, env=make_signal_env(3), status=75)
    older = set(work_directory.glob("saved/*/rdd-*/*"))
    run_loop(work_directory, *CHECKPOINT_OPTIONS, env=make_signal_env(6), status=75)
    corrupt_part = min(set(work_directory.glob("saved/*/rdd-*/*")) - older)
    corrupt_file(corrupt_part)
    resumed = run_loop(work_directory, *CHECKPOINT_OPTIONS)
    assert resumed.out == get_reference_output()
    assert corrupt_part.name in resumed.err and "resumed_from_round 3\n" in resumed.err


def test_other_parameters_or_input_are_rejected_and_no_file_is_removed(work_directory):
    run_loop(work_directory, *CHECKPOINT_OPTIONS, env=make_signal_env(3), status=75)
    before = sorted(work_directory.glob("saved/**/*"))
    assert "the arguments" in run_loop(work_directory, *CHECKPOINT_OPTIONS, iterations=13, status=2).err
    assert "--partitions" in run_loop(work_directory, *CHECKPOINT_OPTIONS, "--partitions", 3, status=2).err
    (work_directory / "cells.txt").write_text(CELLS.replace("58", "57"))
    assert f"the input {work_directory}/cells.txt" in run_loop(work_directory, *CHECKPOINT_OPTIONS, status=2).err
    assert sorted(work_directory.glob("saved/**/*")) == before


def test_sigusr1_without_a_directory_is_ignored_with_a_warning(work_directory, get_reference_output):
    result = run_loop(work_directory, env=make_signal_env(3))
    assert result.out == get_reference_output() and "warning: ignoring SIGUSR1: no --checkpoint-dir" in result.err


def test_an_unusable_directory_is_reported_before_the_first_iteration(work_directory):
    assert "cannot store checkpoints in" in run_loop(work_directory, "--checkpoint-dir", "cells.txt", status=2).err


def test_a_finished_loop_is_not_run_again(tmp_path):
    stopped = run(PROGRAM, "loops", *CHECKPOINT_OPTIONS, cwd=tmp_path, env=make_signal_env(5), status=75)
    assert stopped.out == "1 2 3 4 5 "
    assert run(PROGRAM, "loops", *CHECKPOINT_OPTIONS, cwd=tmp_path).out == "6 7 "
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


@pytest.mark.parametrize("checkpoint_time, evaluations", [("before", 10), ("after", 20)])
def test_checkpoint_computes_once_and_is_honoured_after_an_action(tmp_path, checkpoint_time, evaluations):
    out = run(PROGRAM, "rdd", checkpoint_time, *CHECKPOINT_OPTIONS, cwd=tmp_path, ranks=3).out
    was_checkpointed, first, second, is_checkpointed, *lineage = out.splitlines()
    assert (was_checkpointed, is_checkpointed) == ("0", "1")
    assert first == second and len(set(first.split())) == 10
    assert len((tmp_path / "evaluations").read_text()) == evaluations
    assert len(lineage) == 1 and "checkpoint" in lineage[0]
    assert run(PROGRAM, "rdd", checkpoint_time, *CHECKPOINT_OPTIONS, cwd=tmp_path).out.splitlines()[1] == first


def test_checkpoint_requires_a_directory(tmp_path):
    assert "--checkpoint-dir" in run(PROGRAM, "rdd", "before", cwd=tmp_path, status=2).err


def test_a_chain_of_checkpoints_stays_small_and_resumes(tmp_path):
    run(PROGRAM, "chain", *CHECKPOINT_OPTIONS, cwd=tmp_path, env={"THIRD": "7", **make_signal_env(18)}, status=75)
    assert len(list(tmp_path.glob("saved/rdds/rdd-*"))) == 3  # two manifests, each of an RDD and its parent
    rejected = run(PROGRAM, "chain", *CHECKPOINT_OPTIONS, cwd=tmp_path, env={"THIRD": "8"}, status=2)
    assert "parallelized data" in rejected.err
    resumed = run(PROGRAM, "chain", *CHECKPOINT_OPTIONS, cwd=tmp_path, env={"THIRD": "7"}, ranks=3)
    assert resumed.out == "20 120 27 \n"
    assert "jobs 5\n" in resumed.err  # two checks, two checkpoints and the collect
