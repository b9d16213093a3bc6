"""Extracts the C++ examples from the documentation, compiles them and runs them."""

import re

from compiler import compile_cpp
from harness import BIN, ROOT, run

PAGES = [ROOT / "docs" / "programming-guide.md", ROOT / "docs" / "adding-an-operator.md"]
PROGRAM = """
%s
int main(int argc, char** argv) {
  if (argc > 1) return first_program(argc, argv);
  return rk::run(argc, argv, [](rk::Context& ctx) {
%s
  });
}
"""


def extract_examples():
    """Returns one program that contains all examples, and the output lines that their comments specify."""
    declarations, bodies, expected_lines = [], [], []
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.M | re.S):
            line_number = text.count("\n", 0, block.start(1)) + 1
            code = f'#line {line_number} "{page}"\n' + block[1].replace("int main(", "int first_program(")
            if block[1].startswith(("#include", "class ", "namespace ")):
                declarations.append(code)
            else:
                bodies.append(f"{{\n{code}}}")
                expected_lines += re.findall(r"// prints (.*)", code)
    return PROGRAM % ("\n".join(declarations), "\n".join(bodies)), expected_lines


def test_example_output_matches_comments(tmp_path):
    source, expected_lines = extract_examples()
    assert len(expected_lines) > 20
    (tmp_path / "guide.cpp").write_text(source)
    program, library_directory = tmp_path / "guide", BIN.parent / "lib"
    link_flags = [f"-L{library_directory}", "-lrekindle", f"-Wl,-rpath,{library_directory}"]
    link_flags += ["-Wl,--build-id,--allow-shlib-undefined"]
    compilation = compile_cpp(tmp_path / "guide.cpp", "-o", program, *link_flags)
    assert compilation.returncode == 0, compilation.stderr

    for ranks in (None, 3):
        working_directory = tmp_path / str(ranks)
        working_directory.mkdir()
        assert run(program, ranks=ranks, cwd=working_directory).out.splitlines() == expected_lines
        (working_directory / "log.txt").write_text("ERROR disk full\nINFO disk fine\nERROR no route\n")
        assert run(program, "log.txt", ranks=ranks, cwd=working_directory).out == "2 errors, 1 about a disk\n"
