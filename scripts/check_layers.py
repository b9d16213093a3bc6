"""Checks the direction of includes and the namespaces of detail headers. Usage: check_layers.py [ROOT]

1. A directory of src includes only itself and the layers that precede it in src/CMakeLists.txt.
2. A directory of include/rekindle/detail reaches only itself and its predecessors in DETAIL_LAYERS. As an exception,
   operators may use the io headers that do not depend on operators, such as the declarations of output streams.
3. No layer of src but operators and io reaches the operator templates, even transitively.
4. Programs that stand for user code include only public headers.
5. In src, only transport/mpi includes mpi.h.
6. A detail header has only forward declarations outside a namespace named detail.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

DETAIL = "include/rekindle/detail/"
DETAIL_LAYERS = ["serialization", "memory", "execution", "operators", "io"]
OPERATOR_TEMPLATES = (DETAIL + "operators/", "include/rekindle/rdd/")
LAYERS_WITH_OPERATORS = ("operators", "io")
USER_CODE = ("apps/rekindle/", "bench/", "examples/")
MPI_DIRECTORY = "src/transport/mpi/"

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])(.+?)[>"]', re.MULTILINE)
COMMENT_LITERAL_OR_DIRECTIVE = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | R"(\w*)\(.*?\)\1" | "(?:\\.|[^"\\\n])*" | (?<!\w)'(?:\\.|[^'\\\n])+'
    | ^[ \t]*\#(?:\\\n|[^\n])*""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
NAMESPACE = re.compile(r"(?:inline\s+)?namespace\b\s*([\w:]*)\s*\{")
FORWARD_DECLARATION = re.compile(
    r"(?:template\s*<.*>\s*)?(?:class|struct)\s+\w+\s*;|enum\s+class\s+\w+(?:\s*:[\w:\s]+)?\s*;", re.DOTALL
)


@dataclass(frozen=True)
class Include:
    line: int
    path: str  # relative to the root, or as written if the header is not part of the project


@dataclass(frozen=True, order=True)
class Violation:
    path: str
    line: int
    message: str


type IncludeGraph = dict[str, list[Include]]


def get_line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def get_subdirectory(path: str, parent: str) -> str | None:
    """Returns the first component of `path` below `parent`, or None if `path` is elsewhere."""
    return path.removeprefix(parent).split("/")[0] if path.startswith(parent) else None


def read_layers(root: Path) -> list[str]:
    match = re.search(r"^set\(layers\s([^)]*)\)", (root / "src/CMakeLists.txt").read_text(), re.MULTILINE)
    if not match:
        sys.exit("src/CMakeLists.txt: expected a line set(layers ...)")
    return match[1].split()


def read_includes(root: Path, path: str) -> Iterator[Include]:
    text = (root / path).read_text()
    search_path = [root / directory for directory in (*(USER_CODE if path.startswith(USER_CODE) else ()), "include")]
    for match in INCLUDE.finditer(text):
        directories = [*([(root / path).parent] if match[1] == '"' else []), *search_path, root / "src"]
        candidates = ((directory / match[2]).resolve() for directory in directories)
        header = next((file for file in candidates if file.is_file() and file.is_relative_to(root)), None)
        yield Include(get_line_number(text, match.start()), str(header.relative_to(root)) if header else match[2])


def read_include_graph(root: Path) -> IncludeGraph:
    files = (file for directory in ("include", "src", *USER_CODE) for file in (root / directory).rglob("*.[ch]pp"))
    paths = (str(file.relative_to(root)) for file in files)
    return {path: list(read_includes(root, path)) for path in paths}


def find_include_chain(graph: IncludeGraph, start: str, prefixes: tuple[str, ...]) -> str | None:
    """Returns a shortest chain "start -> ... -> header" to a header whose path has one of `prefixes`."""
    chains = {start: start}
    queue = [start]
    for path in queue:
        if path.startswith(prefixes):
            return chains[path]
        for include in graph.get(path, []):
            if include.path not in chains:
                chains[include.path] = f"{chains[path]} -> {include.path}"
                queue.append(include.path)
    return None


def check_source_include(graph: IncludeGraph, layers: list[str], path: str, header: str) -> Iterator[str]:
    layer = get_subdirectory(path, "src/")
    if layer is None or layer not in layers:
        return
    if get_subdirectory(header, "src/") in layers[layers.index(layer) + 1 :]:
        yield f"layer '{layer}' includes {header}, which is in a later layer"
    if layer not in LAYERS_WITH_OPERATORS and (chain := find_include_chain(graph, header, OPERATOR_TEMPLATES)):
        yield f"layer '{layer}' reaches the operator templates: {chain}"
    if header in ("mpi.h", "mpi-ext.h") and not path.startswith(MPI_DIRECTORY):
        yield f"{header} is included outside {MPI_DIRECTORY}"


def check_detail_include(graph: IncludeGraph, path: str, header: str) -> Iterator[str]:
    layer = get_subdirectory(path, DETAIL)
    if layer is None or layer not in DETAIL_LAYERS:
        return
    if layer == "operators":
        if header.startswith(DETAIL + "io/") and (chain := find_include_chain(graph, header, OPERATOR_TEMPLATES)):
            yield f"detail/operators includes an io header that depends on operators: {chain}"
        return
    later_layers = tuple(f"{DETAIL}{name}/" for name in DETAIL_LAYERS[DETAIL_LAYERS.index(layer) + 1 :])
    if chain := find_include_chain(graph, header, later_layers):
        yield f"detail/{layer} reaches a later layer: {chain}"


def check_user_include(path: str, header: str) -> Iterator[str]:
    if path.startswith(USER_CODE) and header.startswith((DETAIL, "src/")):
        yield f"{header} is not a public header"


def check_namespaces(path: str, text: str) -> Iterator[Violation]:
    """Reports each declaration outside `detail`, other than a forward declaration of a type."""
    code = COMMENT_LITERAL_OR_DIRECTIVE.sub(lambda match: "\n" * match[0].count("\n") + " ", text)
    skipped_depth = 0  # of braces, within `detail` or within a declaration that is already reported
    for match in re.finditer(r"\s*([^{};]*[{};])", code):
        statement = match[1]
        if skipped_depth > 0:
            skipped_depth += statement.endswith("{") - statement.endswith("}")
        elif namespace := NAMESPACE.fullmatch(statement):
            skipped_depth = int("detail" in namespace[1].split("::"))
        elif statement not in ("}", ";") and not FORWARD_DECLARATION.fullmatch(statement):
            declaration = " ".join(statement[:-1].split())
            yield Violation(path, get_line_number(code, match.start(1)), f"'{declaration}' is outside namespace detail")
            skipped_depth = int(statement.endswith("{"))


def find_violations(root: Path) -> Iterator[Violation]:
    layers, graph = read_layers(root), read_include_graph(root)
    for path, includes in graph.items():
        for parent, known_layers in (("src/", layers), (DETAIL, DETAIL_LAYERS)):
            if path.startswith(parent) and get_subdirectory(path, parent) not in known_layers:
                yield Violation(path, 1, f"the file is in none of the layers of {parent}: {', '.join(known_layers)}")
        if path.startswith(DETAIL):
            yield from check_namespaces(path, (root / path).read_text())
        for include in includes:
            for message in (
                *check_source_include(graph, layers, path, include.path),
                *check_detail_include(graph, path, include.path),
                *check_user_include(path, include.path),
            ):
                yield Violation(path, include.line, message)


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    violations = sorted(find_violations(root.resolve()))
    for violation in violations:
        print(f"{violation.path}:{violation.line}: error: {violation.message}", file=sys.stderr)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
