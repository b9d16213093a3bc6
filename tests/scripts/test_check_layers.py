"""scripts/check_layers.py on a small tree, with one violation at a time."""

import subprocess
import sys

import pytest
from harness import ROOT

DETAIL = "include/rekindle/detail"
VALID_TREE = {
    "src/CMakeLists.txt": "set(layers common transport operators driver)\n",
    "src/common/log.hpp": "#include <string>\n",
    "src/transport/mpi/world.cpp": '#include <mpi.h>\n#include "common/log.hpp"\n',
    "src/operators/range.hpp": "#include <rekindle/rdd.hpp>\n",
    "src/driver/driver.hpp": "#include <rekindle/detail/memory/block.hpp>\n",
    "include/rekindle/rdd.hpp": "#include <rekindle/detail/operators/map.hpp>\n",
    f"{DETAIL}/operators/map.hpp": "#include <rekindle/detail/io/output.hpp>\n",
    f"{DETAIL}/io/output.hpp": "#include <rekindle/detail/memory/block.hpp>\n",
    f"{DETAIL}/io/source.hpp": "#include <rekindle/rdd.hpp>\n",
    f"{DETAIL}/memory/block.hpp": """
        #define RK_BLOCK \\
          struct Block {};
        namespace rekindle {
        template <class T>
        class Rdd;  // struct InComment {};
        enum class Level : std::uint8_t;
        namespace detail {
        struct Block { char brace = '}'; int size = 1'000; const char* text = "}"; };
        }
        }
        """,
    "apps/rekindle/common/log.hpp": "#include <rekindle/rdd.hpp>\n",
    "apps/rekindle/commands/sort.cpp": '#include "common/log.hpp"\n',
    "bench/main.cpp": "#include <mpi.h>\n",
}


def check_layers(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return subprocess.run([sys.executable, ROOT / "scripts" / "check_layers.py", root], capture_output=True, text=True)


def test_valid_tree_passes(tmp_path):
    result = check_layers(tmp_path, VALID_TREE)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("path", "second_line", "expected_message"),
    [
        ("src/common/new.cpp", '#include "driver/driver.hpp"', "in a later layer"),
        ("src/common/new.cpp", '#include "../driver/driver.hpp"', "in a later layer"),
        ("src/driver/new.cpp", '#include "operators/range.hpp"', f"include/rekindle/rdd.hpp -> {DETAIL}/operators/"),
        ("src/transport/new.cpp", "#include <mpi.h>", "outside src/transport/mpi/"),
        (f"{DETAIL}/serialization/new.hpp", "#include <rekindle/detail/memory/block.hpp>", "a later layer"),
        (f"{DETAIL}/memory/new.hpp", "#include <rekindle/rdd.hpp>", "a later layer"),
        (f"{DETAIL}/operators/new.hpp", "#include <rekindle/detail/io/source.hpp>", "depends on operators"),
        (f"{DETAIL}/io/new.hpp", "namespace rekindle { struct Public { int x; }; }", "'struct Public' is outside"),
        (f"{DETAIL}/io/new.hpp", "namespace rekindle { namespace detail {} void run(); }", "'void run()' is outside"),
        ("examples/new.cpp", "#include <rekindle/detail/io/output.hpp>", "not a public header"),
        ("bench/new.cpp", '#include "driver/driver.hpp"', "not a public header"),
    ],
)
def test_violation_is_reported_with_file_and_line(tmp_path, path, second_line, expected_message):
    result = check_layers(tmp_path, {**VALID_TREE, path: f"#pragma once\n{second_line}\n"})
    assert result.returncode == 1
    (error,) = result.stderr.splitlines()
    assert error.startswith(f"{path}:2: error: ") and expected_message in error


def test_directory_without_layer_is_reported(tmp_path):
    result = check_layers(tmp_path, {**VALID_TREE, "src/engine/task.cpp": ""})
    assert result.returncode == 1
    assert result.stderr.startswith("src/engine/task.cpp:1: error: the file is in none of the layers")
