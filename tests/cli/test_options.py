"""Parsing and validation of the runtime options and of rekindle-run's own options."""

import json
import os
import re
import subprocess

import pytest
from harness import BIN

INVALID_RUNTIME_VALUES = [
    ("threads", "0", "an integer from 1 to 4096"),
    ("threads", "4097", "an integer from 1 to 4096"),
    ("threads", "1.5", "an integer from 1 to 4096"),
    ("threads", "2K", "an integer from 1 to 4096"),
    ("threads", "%value%", "an integer from 1 to 4096"),
    ("spares", "-1", "an integer from 0 to 1000000"),
    ("partitions", "nan", "an integer from 1 to 4194304"),
    ("memory", "1023", "a size from 1K to 1e18 bytes"),
    ("memory", "-1G", "a size from 1K to 1e18 bytes"),
    ("memory", "4096B", "a size from 1K to 1e18 bytes"),
    ("memory", "1Gi", "a size from 1K to 1e18 bytes"),
    ("memory", "G", "a size from 1K to 1e18 bytes"),
    ("driver-memory", "1e9T", "a size from 1K to 1e18 bytes"),
    ("checkpoint-every", "-1", "a number of seconds from 0 to 1000000000"),
    ("worker-timeout", "inf", "a number of seconds from 0 to 1000000000"),
    ("log-level", "verbose", "debug, info, warning or error"),
]


def run_command(program, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REKINDLE_")}
    command = [BIN / program, *map(str, arguments)]
    return subprocess.run(command, env=environment | variables, capture_output=True, text=True, timeout=60)


def get_worker_settings(*arguments, **variables):
    result = run_command("rekindle", "doctor", "--json", *arguments, **variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["result"]["workers"][0]


def expect_usage_error(result, message_prefix):
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith(message_prefix)


@pytest.mark.parametrize(
    ("text", "expected_bytes"),
    [
        ("67108864", 64 << 20),
        ("1e8", 10**8),
        ("65536k", 64 << 20),
        ("64M", 64 << 20),
        ("64mb", 64 << 20),
        ("64MiB", 64 << 20),
        ("0.5G", 512 << 20),
        ("2T", 2 << 40),
    ],
)
def test_sizes_accept_binary_units(text, expected_bytes):
    assert get_worker_settings("--memory", text)["budget_bytes"] == expected_bytes


@pytest.mark.parametrize("arguments", ["--threads 3", "--threads=3", "--threads 3.0", "--threads 0.3e1"])
def test_integers_accept_every_spelling(arguments):
    assert get_worker_settings(*arguments.split())["threads"] == 3


def test_variables_provide_defaults_for_absent_options(tmp_path):
    settings = get_worker_settings(
        "--threads", 3, REKINDLE_THREADS="invalid", REKINDLE_MEMORY="64M", REKINDLE_SCRATCH=str(tmp_path)
    )
    assert (settings["threads"], settings["budget_bytes"], settings["scratch"]) == (3, 64 << 20, str(tmp_path))


@pytest.mark.parametrize(
    "variables",
    [
        {"REKINDLE_THREADS": ""},
        {"REKINDLE_UNKNOWN": "1"},
        *({"REKINDLE_QUIET": value} for value in ("1", "0", "yes", "off", "true")),
        *({"REKINDLE_LOG_LEVEL": value} for value in ("debug", "info", "warning", "error")),
    ],
)
def test_valid_variables_are_accepted(variables):
    assert run_command("rekindle", "--version", **variables).returncode == 0


@pytest.mark.parametrize(("option", "text", "expected_range"), INVALID_RUNTIME_VALUES)
def test_invalid_value_error_names_option_value_and_range(option, text, expected_range):
    result = run_command("rekindle", "--version", f"--{option}", text)
    expect_usage_error(result, f"rekindle: invalid value '{text}' for --{option}: expected {expected_range}")


@pytest.mark.parametrize(("option", "text", "expected_range"), INVALID_RUNTIME_VALUES)
def test_invalid_variable_error_names_variable_value_and_range(option, text, expected_range):
    variable = "REKINDLE_" + option.upper().replace("-", "_")
    result = run_command("rekindle", "--version", **{variable: text})
    expect_usage_error(result, f"rekindle: invalid value '{text}' for {variable}: expected {expected_range}")


@pytest.mark.parametrize(
    ("arguments", "option"),
    [("--threads", "--threads"), ("--threads 1 --threads 2", "--threads"), ("--quiet=1", "--quiet")],
)
def test_malformed_option_is_rejected(arguments, option):
    result = run_command("rekindle", "--version", *arguments.split())
    expect_usage_error(result, "rekindle: ")
    assert option in result.stderr


def test_options_after_double_dash_belong_to_the_program():
    assert run_command("rekindle", "--version", "--", "--threads", 0).returncode == 0


@pytest.mark.parametrize("program", ["rekindle", "rekindle-run"])
@pytest.mark.parametrize("option", ["--help", "-h"])
def test_help_lists_log_level(program, option):
    result = run_command(program, option)
    assert result.returncode == 0 and "--log-level LEVEL" in result.stdout


@pytest.mark.parametrize(
    ("option", "text", "expected_range"),
    [
        ("max-restarts", "-1", "an integer from 0 to 1000"),
        ("max-restarts", "1001", "an integer from 0 to 1000"),
        ("max-restarts", "", "an integer from 0 to 1000"),
        ("give-up-status", "0", "an integer from 1 to 255"),
        ("give-up-status", "256", "an integer from 1 to 255"),
        ("start-timeout", "0", "a number of seconds from 0.001 to 1000000000"),
        ("log-level", "verbose", "debug, info, warning or error"),
    ],
)
def test_launcher_error_names_option_value_and_range(option, text, expected_range):
    result = run_command("rekindle-run", f"--{option}", text, "app")
    expect_usage_error(result, f"rekindle-run: invalid value '{text}' for --{option}: expected {expected_range}")


@pytest.mark.parametrize(
    "arguments", ["--mpirun last", "--mpirun=last", "-mpirun last", "--mpirun first --mpirun last --"]
)
def test_launcher_accepts_every_spelling_and_repetition(arguments):
    command = run_command("rekindle-run", "--dry-run", *arguments.split(), "app").stdout.split()
    assert "last" in command and "first" not in command and command[-1] == "app"


def test_launcher_passes_abbreviations_to_mpirun():
    assert run_command("rekindle-run", "--dry-run", "--stre", "app").stdout.endswith(" --stre app\n")


def test_launcher_exports_its_log_level_to_all_hosts():
    command = run_command("rekindle-run", "--dry-run", "--log-level", "error", "app", SLURM_JOB_ID="1").stdout
    assert "REKINDLE_LOG_LEVEL=error " in command and "-x REKINDLE_LOG_LEVEL " in command


@pytest.mark.parametrize(
    ("arguments", "variable_value", "expected_levels"),
    [
        ("app", "", ["warning", "error"]),
        ("app", "error", ["error"]),
        ("app", "invalid", ["warning", "error"]),
        ("app --log-level=error", "debug", ["error"]),
        ("--log-level warning app --log-level error", "", ["warning", "error"]),
        ("--log-level debug app", "error", ["debug", "warning", "debug", "error"]),
    ],
)
def test_launcher_filters_records_by_level(tmp_path, arguments, variable_value, expected_levels):
    mpirun = tmp_path / "mpirun"
    mpirun.write_text("#!/bin/sh\nkill -KILL $$\n")
    mpirun.chmod(0o755)
    options = ["--mpirun", mpirun, "--max-restarts", 1]
    result = run_command("rekindle-run", *options, *arguments.split(), REKINDLE_LOG_LEVEL=variable_value)
    levels = re.findall(r"^rekindle-run: \d\d:\d\d:\d\d\.\d{3} (\w+): ", result.stderr, re.MULTILINE)
    assert (result.returncode, levels) == (1, expected_levels)
