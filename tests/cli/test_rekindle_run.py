"""rekindle-run with the real mpirun, and with a mock where mpirun itself must fail."""

import fcntl
import os
import pty
import shlex
import shutil
import signal
import subprocess
import termios

import pytest
from harness import run
from supervised import BIN, TCP, Job, run_supervised, wait_until

PROGRAM = BIN / "test-checkpoints"
LIFECYCLE = BIN / "test-lifecycle"
SHORT_TIMEOUT = ("--worker-timeout", 3)


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def get_mpirun_command(*arguments, **variables):
    command = [BIN / "rekindle-run", "--dry-run", *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout.strip()


def test_default_flags_are_added_and_unknown_options_are_forwarded():
    command = get_mpirun_command("-n", "4", "--tag-output", "--mca", "a", "b", "./app", "--stream", "two words")
    assert "--with-ft ulfm --bind-to none" in command and "OMPI_MCA_btl=self,sm" in command
    assert command.endswith("-n 4 --tag-output --mca a b ./app --stream 'two words'")


def test_user_settings_override_defaults():
    assert "--bind-to none" not in get_mpirun_command("--map-by", "socket:PE=4", "./app")
    assert "--bind-to none" not in get_mpirun_command("--bind-to", "core", "./app")
    assert "self,sm" not in get_mpirun_command("--mca", "btl", "self,tcp", "./app")
    assert "self,sm" not in get_mpirun_command("./app", OMPI_MCA_btl="self,tcp")
    assert "UCX_MEM_EVENTS=n" in get_mpirun_command("./app")
    assert "UCX" not in get_mpirun_command("--mca", "pml", "ucx", "./app") + get_mpirun_command(
        "--no-recovery", "./app", SLURM_JOB_ID="1"
    )
    assert "ulfm" not in get_mpirun_command("--no-recovery", "./app")


def test_remote_hosts_get_exported_variables_and_keepalives():
    command = get_mpirun_command("./app", SLURM_JOB_ID="1", REKINDLE_MEMORY="1G")
    assert "-x REKINDLE_MEMORY" in command and "keepalive" in command and "OMPI_MCA_btl" not in command


@pytest.mark.parametrize(
    "arguments, expected_message",
    [
        ("", "missing PROGRAM"),
        ("--max-restarts x app", "'x'"),
        ("-n", "missing value for -n"),
        ("--state-dir absent app", "absent"),
    ],
)
def test_invalid_usage_exits_with_status_2(arguments, expected_message, tmp_path):
    result = subprocess.run([BIN / "rekindle-run", *arguments.split()], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2 and expected_message in result.stderr


@pytest.mark.parametrize("exit_mode, status", [("0", 0), ("error", 1), ("input", 2), ("75", 75), ("call", 7)])
def test_driver_status_is_returned_without_a_restart(exit_mode, status):
    result = run_supervised(PROGRAM, "exit", exit_mode)
    assert (result.status, result.stdout, result.restarts) == (status, "partial\n", 0)


@pytest.mark.parametrize("exit_mode, status", [("error", 1), ("call", 7)])
def test_under_plain_mpirun_the_workers_end_with_the_driver(exit_mode, status):
    run(PROGRAM.name, "exit", exit_mode, "--worker-timeout", 0, ranks=3, status=status, timeout=60)


def test_a_task_that_calls_exit_in_the_drivers_process_fails_the_job():
    assert run_supervised(PROGRAM, "exit", "task", ranks=1, options=["--max-restarts", 0]).status == 1


@pytest.mark.parametrize(
    "command, status",
    [("./absent", 2), ("--no-such-option true", 2), ("--mpirun ./absent true", 2), ("true", 1), ("false", 1)],
)
def test_a_failed_launch_is_not_retried(command, status, tmp_path):
    result = run_supervised(*command.split(), cwd=tmp_path)
    assert (result.status, result.restarts) == (status, 0)


@pytest.mark.parametrize(
    "ranks, signal_number, restarts",
    [
        ([1], signal.SIGKILL, 0),
        ([0], signal.SIGKILL, 1),
        ([1, 2], signal.SIGKILL, 1),
        ([0, 1, 2], signal.SIGKILL, 1),
        ([0], signal.SIGSTOP, 1),
        ([0, 1, 2], signal.SIGSTOP, 1),
    ],
)
def test_a_lost_job_is_restarted_and_a_recovered_one_is_not(tmp_path, ranks, signal_number, restarts):
    with Job(PROGRAM, "wait", *SHORT_TIMEOUT, cwd=tmp_path) as job:
        pids = job.wait_until_up()
        for rank in ranks:
            os.kill(pids[rank], signal_number)
        wait_until(lambda: ("; restart" if restarts else "lost rank") in job.read_stderr())
        (tmp_path / "go").touch()
        result = job.finish()
    assert (result.status, result.stdout, result.restarts) == (0, "done\n", restarts)


def test_without_recovery_a_lost_rank_fails_the_job(tmp_path):
    with Job(PROGRAM, "wait", options=["--no-recovery", "--max-restarts", 0], cwd=tmp_path) as job:
        pids = job.wait_until_up()
        wait_until(lambda: "recovery is off" in job.read_stderr())
        os.kill(pids[1], signal.SIGKILL)
        result = job.finish()
    assert result.status == 1 and result.stderr.count("recovery is off") == 1


@pytest.mark.parametrize("signal_name", ["KILL", "STOP"])
def test_a_rank_lost_while_the_others_are_in_mpi_init(tmp_path, signal_name):
    script = f'[ "$OMPI_COMM_WORLD_RANK" = 1 ] && mkdir once 2>/dev/null && kill -{signal_name} $$\nexec "$@"'
    result = run_supervised(
        write_script(tmp_path / "fail-once", script), PROGRAM, "exit", 0, *SHORT_TIMEOUT, cwd=tmp_path
    )
    assert (result.status, result.stdout, result.restarts) == (0, "partial\n", 1)


@pytest.mark.parametrize("fault", ["finalize:1", "finalize:1:1:stop"])
def test_main_continues_after_a_worker_is_lost_in_mpi_finalize(tmp_path, fault):
    result = run_supervised(LIFECYCLE, "after", "success", "return", env={"REKINDLE_TEST_FAULTS": fault}, cwd=tmp_path)
    assert (result.status, result.stdout, result.restarts) == (3, "10\n", 0)


@pytest.mark.parametrize("fault", ["finalize:0", "finalize:0:1:stop"])
def test_a_driver_lost_in_mpi_finalize_is_restarted(tmp_path, fault):
    script = (
        f'[ "$OMPI_COMM_WORLD_RANK" = 0 ] && mkdir once 2>/dev/null && export REKINDLE_TEST_FAULTS={fault}\nexec "$@"'
    )
    command = [write_script(tmp_path / "fail-once", script), LIFECYCLE, "after", "success", "success", *SHORT_TIMEOUT]
    result = run_supervised(*command, cwd=tmp_path)
    assert (result.status, result.stdout, result.restarts) == (0, "10\n", 1)
    assert (tmp_path / "after-run").read_text() == "written\n"


@pytest.mark.parametrize(
    ("run_exit_mode", "main_exit_mode", "expected_status"),
    [
        ("success", "return", 3),
        ("success", "exit", 4),
        ("success", "_exit", 5),
        ("success", "abort", 128 + signal.SIGABRT),
        ("success", "segfault", 128 + signal.SIGSEGV),
        ("success", "kill", 128 + signal.SIGKILL),
        ("success", "destructor", 128 + signal.SIGABRT),
        ("error", "success", 0),
        ("loss", "return", 3),
        ("loss", "kill", 128 + signal.SIGKILL),
        ("loss", "destructor", 128 + signal.SIGABRT),
    ],
)
def test_the_status_is_that_of_the_drivers_process(tmp_path, run_exit_mode, main_exit_mode, expected_status):
    result = run_supervised(LIFECYCLE, "after", run_exit_mode, main_exit_mode, cwd=tmp_path)
    assert (result.status, result.stdout, result.restarts) == (expected_status, "10\n", 0)


def test_main_may_handle_a_failed_run_without_recovery(tmp_path):
    result = run_supervised(LIFECYCLE, "after", "error", "slow-success", options=["--no-recovery"], cwd=tmp_path)
    assert (result.status, result.restarts) == (0, 0)


def test_static_destructors_run_after_a_worker_loss(tmp_path):
    assert run_supervised(LIFECYCLE, "after", "loss", "success", cwd=tmp_path).status == 0
    assert (tmp_path / "after-run").read_text() == "written\n"


def test_a_program_in_the_working_directory_needs_no_path(tmp_path):
    (tmp_path / "my-program").symlink_to(LIFECYCLE)
    assert run_supervised("my-program", "after", "success", "return", cwd=tmp_path).status == 3


def test_restarts_are_bounded(tmp_path):
    (tmp_path / "cells.txt").write_text("1\n")
    fault = {"SIGNAL_IN_ITERATION": "1", "SIGNAL": "9"}
    result = run_supervised(
        PROGRAM, "loop", "cells.txt", 2, "hash", options=["--max-restarts=1"], env=fault, cwd=tmp_path
    )
    assert (result.status, result.restarts) == (1, 1) and "giving up after 1 restart" in result.stderr


def test_a_restart_resumes_from_the_checkpoint(tmp_path):
    (tmp_path / "cells.txt").write_text("".join(f"{key}\n" for key in range(60)))
    command = [PROGRAM, "loop", "cells.txt", 7, "hash"]
    fault = {"REKINDLE_TEST_FAULTS": "checkpoint-committed:0:5"}
    result = run_supervised(*command, "--checkpoint-dir", "saved", "--checkpoint-every", 0, env=fault, cwd=tmp_path)
    assert (result.status, result.restarts) == (0, 1) and "resumed_from_round 5\n" in result.stderr
    assert result.stdout == subprocess.check_output(list(map(str, command)), cwd=tmp_path, text=True)


@pytest.mark.parametrize("fault_time", ["during", "after"])
def test_a_restart_reads_its_input_again_and_repeats_no_output(tmp_path, fault_time):
    text = "a line of input\n" * 20_000
    with Job(PROGRAM, "save", fault_time, stdin=subprocess.PIPE, cwd=tmp_path) as job:
        job.process.stdin.write(text.encode())
        job.process.stdin.close()
        result = job.finish()
    assert (result.status, result.restarts, result.stdout == text + "saved\n") == (0, 1, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["attempted", "out"]
    assert "".join(part.read_text() for part in sorted(tmp_path.glob("out/part-*"))).split() == list("0123456789")


def test_a_restart_does_not_treat_its_own_output_as_changed_input(tmp_path):
    checkpoint_options = ["--checkpoint-dir", "saved", "--checkpoint-every", 0]
    result = run_supervised(
        PROGRAM, "reread", *checkpoint_options, env={"REKINDLE_TEST_FAULTS": "checkpoint-committed:0:2"}, cwd=tmp_path
    )
    assert (result.status, result.stdout, result.restarts) == (0, "30", 1)


@pytest.mark.parametrize("options", [(), TCP], ids=["shared memory", "TCP"])
def test_a_loss_in_an_exchange_prints_no_mpi_errors(tmp_path, options):
    (tmp_path / "cells.txt").write_text("".join(f"{key}\n" for key in range(60)))
    command = [PROGRAM, "loop", "cells.txt", 7, "hash", "--quiet"]
    result = run_supervised(
        *command, ranks=5, options=options, env={"REKINDLE_TEST_FAULTS": "shuffle:2:3"}, cwd=tmp_path
    )
    assert "lost rank 2" in result.stderr
    assert [line for line in result.stderr.splitlines() if not line.startswith("rekindle: ")] == [
        "resumed_from_round 0"
    ]


def test_a_restart_keeps_output_that_was_modified_externally(tmp_path):
    result = run_supervised(PROGRAM, "save", "after", env={"EDIT_OUTPUT": "1"}, cwd=tmp_path)
    assert result.status == 2 and "already exists" in result.stderr
    assert (tmp_path / "out" / "notes").read_text() == "mine"


def test_incomplete_lines_stay_in_their_streams(tmp_path):
    script = 'printf half >&2; sleep 0.1; printf "line\\nrest "; sleep 0.1; echo way >&2; exec "$@"'
    result = run_supervised(write_script(tmp_path / "write-partial-lines", script), PROGRAM, "exit", 0, ranks=1)
    assert (result.stdout, result.stderr) == ("line\nrest partial\n", "halfway\n")


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        result = run_supervised(PROGRAM, "exit", 0, stdout=full)
    assert result.status == 1 and "No space left" in result.stderr


def test_sigusr1_reaches_rank_0_even_if_it_arrives_before_mpi_starts(tmp_path):
    (tmp_path / "cells.txt").write_text("1\n")
    with Job(PROGRAM, "loop", "cells.txt", 10**9, "hash", "--checkpoint-dir", "saved", cwd=tmp_path) as job:
        job.wait_until_spawned(0)
        job.process.send_signal(signal.SIGUSR1)
        result = job.finish()
    assert (result.status, result.restarts) == (75, 0) and list(tmp_path.glob("saved/*/round-*"))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_job(tmp_path, signal_number):
    with Job(PROGRAM, "wait", cwd=tmp_path) as job:
        os.kill(job.wait_until_up()[2], signal.SIGSTOP)
        job.process.send_signal(signal_number)
        result = job.finish()
    assert (result.status, result.restarts) == (128 + signal_number, 0)


def test_the_job_does_not_outlive_a_killed_supervisor(tmp_path):
    with Job(PROGRAM, "wait", cwd=tmp_path) as job:
        job.wait_until_up()
        job.process.kill()
        assert wait_until(lambda: job.list_processes() == [], timeout_s=20, interval_s=0.1)
        for directory in {os.path.dirname(path) for path in job.shared_memory if ".rekindle-run." in path}:
            shutil.rmtree(directory, ignore_errors=True)


def test_an_mpirun_that_hangs_after_the_job_is_terminated(tmp_path):
    real_mpirun = shlex.quote(shutil.which("mpirun"))
    hanging_mpirun = write_script(tmp_path / "mpirun", f"trap '' TERM\n{real_mpirun} \"$@\"\nsleep 1000")
    result = run_supervised(PROGRAM, "exit", 3, options=["--mpirun", hanging_mpirun])
    assert (result.status, result.stdout, result.restarts) == (3, "partial\n", 0)


def test_a_driver_whose_stderr_has_no_reader_is_restarted(tmp_path):
    script = '[ "$OMPI_COMM_WORLD_RANK" = 0 ] && mkdir once && exec 2> >(:) && wait $!\nexec "$@"'
    result = run_supervised("bash", "-c", script, "close-stderr", PROGRAM, "exit", "error", cwd=tmp_path)
    assert (result.status, result.restarts) == (1, 1) and "exception in the driver function" in result.stderr


def test_an_mpirun_that_starts_no_rank_times_out(tmp_path):
    options = [
        "--mpirun",
        write_script(tmp_path / "mpirun", "sleep 1000"),
        "--start-timeout",
        0.2,
        "--give-up-status",
        9,
    ]
    result = run_supervised("app", options=options)
    assert (result.status, result.restarts) == (9, 3) and "did not start within 0.2 s" in result.stderr


def test_mpirun_inherits_descriptors_and_ignored_signals_in_a_new_session(tmp_path):
    (tmp_path / "hosts").write_text("localhost\n")
    with (tmp_path / "hosts").open() as hosts:
        # Without an interpreter line, and found through PATH, as `execvp` allows.
        mpirun = tmp_path / "mock-mpirun"
        mpirun.write_text(f"exec cat /dev/fd/{hosts.fileno()} /proc/self/status\n")
        mpirun.chmod(0o755)
        result = run_supervised(
            "app",
            options=["--mpirun", mpirun.name],
            env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
            pass_fds=[hosts.fileno()],
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
        )
    first_line, *status_lines = result.stdout.splitlines()
    status = dict(line.split(":", 1) for line in status_lines)
    ignored_mask = int(status["SigIgn"], 16)
    assert first_line == "localhost" and status["NSsid"] == status["NSpid"]
    assert ignored_mask >> (signal.SIGHUP - 1) & 1 and not ignored_mask >> (signal.SIGPIPE - 1) & 1


def test_a_missing_mpirun_is_reported():
    result = run_supervised("app", options=["--mpirun", "absent-mpirun"])
    assert result.status == 2 and "cannot run absent-mpirun: No such file or directory" in result.stderr


def test_the_shell_gets_the_terminal_and_ctrl_c(tmp_path):
    (tmp_path / "rekindle").symlink_to(PROGRAM)
    master, terminal = pty.openpty()
    terminal_options = {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
    with Job(tmp_path / "rekindle", "--threads", 1, "shell", stdin=terminal, **terminal_options) as job:
        os.write(master, b"typed ahead\n")
        wait_until(job.read_stdout)
        os.write(master, b"\x03")
        result = job.finish()
    os.close(master)
    os.close(terminal)
    assert (result.status, result.stdout) == (0, "read typed ahead\ncounted 4, lost 0\n")
