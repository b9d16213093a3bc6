"""Runs clang-tidy on every source of a configured build. Usage: run_tidy.py [--build DIRECTORY] [PATH...]

Checking each file alone spends most of the time on parsing the same headers. So the third-party headers are
precompiled, and the sources that share a target and a directory are checked as one translation unit. Project headers
are not precompiled, because that would hide their macros from the checks.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".lint"
PRECOMPILED_HEADERS = """algorithm array atomic bit charconv chrono cmath complex condition_variable deque filesystem
    format fstream functional future iostream list map memory mutex numeric optional random ranges set span sstream
    string thread unordered_map unordered_set variant vector cereal/cereal.hpp fmt/format.h gmock/gmock.h""".split()
COMMON_FLAGS = [
    "-std=c++23",
    "--no-default-config",
    "--target=x86_64-conda-linux-gnu",
    f"--gcc-toolchain={TOOLS}",
    f"--sysroot={TOOLS}/x86_64-conda-linux-gnu/sysroot",
    f"-isystem{ROOT}/.deps/include",
]
# This check ignores included files, so it runs separately on each source that has a using-declaration.
MAIN_FILE_CHECK = "misc-unused-using-decls"
USING_DECLARATION = re.compile(r"\busing\s+(?!namespace\b)[^=;]+;")


@dataclass(frozen=True)
class Job:
    sources: tuple[Path, ...]
    flags: tuple[str, ...]
    checks: str = ""  # appended to the checks of .clang-tidy


def read_preprocessor_flags(command: str) -> tuple[str, ...]:
    """Returns the flags that affect preprocessing, except -DNDEBUG, so that assertions are checked too."""
    arguments = shlex.split(command.replace(" -isystem ", " -isystem"))
    prefixes = ("-D", "-U", "-I", "-isystem", "-march")
    return tuple(argument for argument in arguments if argument.startswith(prefixes) and argument != "-DNDEBUG")


def read_sources(file: Path, build_directory: Path) -> list[Path]:
    """Returns the project's sources that an entry of the compilation database stands for."""
    if file.parent.name == "Unity":
        return [Path(path) for path in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)]
    return [] if file.is_relative_to(build_directory) else [file]


def plan_jobs(build_directory: Path, paths: list[Path]) -> list[Job]:
    groups: dict[tuple[str, Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        target, flags = entry["output"].partition(".dir/")[0], read_preprocessor_flags(entry["command"])
        for source in read_sources(Path(entry["file"]), build_directory):
            if any(source.is_relative_to(path) for path in paths):
                # Highway includes such a file once for each instruction set, so it forms a group of its own.
                is_highway_source = "#define HWY_TARGET_INCLUDE" in source.read_text()
                groups[target, source if is_highway_source else source.parent, flags].append(source)
    jobs = [Job(tuple(sources), flags) for (_, _, flags), sources in groups.items()]
    jobs.sort(key=lambda job: sum(source.stat().st_size for source in job.sources), reverse=True)
    return jobs + [
        Job((source,), job.flags, f"-*,{MAIN_FILE_CHECK}")
        for job in jobs
        for source in job.sources
        if len(job.sources) > 1 and USING_DECLARATION.search(source.read_text())
    ]


def precompile_headers(directory: Path) -> Path:
    header, output = directory / "third_party.hpp", directory / "third_party.pch"
    header.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED_HEADERS))
    command = [TOOLS / "bin/clang++", *COMMON_FLAGS, "-fpch-instantiate-templates", "-xc++-header", header]
    subprocess.run([*map(str, command), "-o", str(output)], check=True)
    return output


def run_job(job: Job, precompiled_header: Path) -> bool:
    """Prints the diagnostics of `job`, and returns whether there were none."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=precompiled_header.parent) as unity_file:
        for source in job.sources:
            print(f'#include "{source}"  // NOLINT(bugprone-suspicious-include)', file=unity_file, flush=True)
        main_file = unity_file.name if len(job.sources) > 1 else job.sources[0]
        options = ["--quiet", f"--config-file={ROOT}/.clang-tidy", f"--checks={job.checks}"]
        flags = [*COMMON_FLAGS, *job.flags]
        if not any(flag.startswith("-march") for flag in job.flags):  # the header is precompiled for the default CPU
            flags += ["-include-pch", str(precompiled_header)]
        command = [TOOLS / "bin/clang-tidy", *options, main_file, "--", *flags]
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if len(job.sources) > 1 and (error := re.search(r".*\[clang-diagnostic-error\]", result.stdout)):
        # Sources that CMake compiles separately may define the same name with internal linkage.
        print(f"Checking the sources of {job.sources[0].parent} separately, because of {error[0]}", flush=True)
        return all([run_job(Job((source,), job.flags), precompiled_header) for source in job.sources])
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description="Runs clang-tidy on the sources of a configured build.")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the CMake build directory")
    parser.add_argument("--jobs", type=int, default=os.process_cpu_count(), help="the number of parallel processes")
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="the sources or directories to check")
    arguments = parser.parse_args()
    jobs = plan_jobs(arguments.build.resolve(), [path.resolve() for path in arguments.paths])
    if not jobs:
        parser.error(f"{arguments.build} compiles no source in {', '.join(map(str, arguments.paths))}")
    with tempfile.TemporaryDirectory(prefix="rekindle-tidy-") as directory, ThreadPoolExecutor(arguments.jobs) as pool:
        precompiled_header = precompile_headers(Path(directory))
        results = list(pool.map(lambda job: run_job(job, precompiled_header), jobs))
    source_count = len({source for job in jobs for source in job.sources})
    print(f"clang-tidy checked {source_count} sources in {len(jobs)} runs, of which {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
