#!/usr/bin/env python3
"""Fails on an include that points the wrong way. docs/architecture.md explains the layers."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

PUBLIC = "include/halfstep"

# Each may include itself, the public headers, and the lines below its own.
LAYERS = [
    ["src/job"],
    ["src/query"],
    ["src/als", "src/nmf", "src/sequence"],
    ["src/model", "src/tables"],
    ["src/data", "src/linalg"],
    ["src/io", "src/context"],
    ["kernels/common"],
    ["src/comm", "src/device"],
    ["src/base"],
]

# No layer includes these: the API's users, and what lies behind the two seams.
MAY_INCLUDE = {
    PUBLIC: [],
    "src/cli": [],
    "python": [],
    "kernels/cpu": ["kernels/common", "src/device", "src/base"],
    "kernels/cuda": ["kernels/common", "src/device", "src/base"],
    "mpi": ["src/comm", "src/device", "src/base"],
}
for level, line in enumerate(LAYERS):
    MAY_INCLUDE |= {layer: [lower for below in LAYERS[level + 1 :] for lower in below] for layer in line}
MAY_INCLUDE["kernels/common"].remove("src/comm")


def layer_of(path: PurePosixPath) -> str | None:
    return next((layer for layer in MAY_INCLUDE if path.is_relative_to(layer)), None)


def includes_of(root: Path, source: Path) -> Iterator[tuple[int, PurePosixPath]]:
    """The project's files that it includes, however they are spelled, each with its line."""
    for number, text in enumerate(source.read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*["<]([^">]+)', text):
            found = [base / match[1] for base in (source.parent, root / "include", root / "src", root)]
            if header := next((path.resolve() for path in found if path.is_file()), None):
                yield number, PurePosixPath(header.relative_to(root))


def faults_of(root: Path) -> Iterator[str]:
    folders: dict[PurePosixPath, set[PurePosixPath]] = {}
    for top in ("include", "src", "python", "kernels", "mpi"):
        for source in sorted((root / top).rglob("*")):
            if source.suffix not in (".hpp", ".cpp", ".cuh", ".cu"):
                continue
            name = PurePosixPath(source.relative_to(root))
            layer = layer_of(name)
            if layer is None:
                yield f"{name}: its folder is in no layer of .ci/includes.py"
                continue
            for number, header in includes_of(root, source):
                if layer_of(header) not in (layer, PUBLIC, *MAY_INCLUDE[layer]):
                    yield f"{name}:{number}: {layer} may not include {header}"
                elif header.parent != name.parent:
                    folders.setdefault(name.parent, set()).add(header.parent)
    try:
        TopologicalSorter(folders).prepare()
    except CycleError as error:
        yield f"folders include each other: {', '.join(map(str, error.args[1][1:]))}"


if __name__ == "__main__":
    faults = list(faults_of(Path(sys.argv[1] if len(sys.argv) > 1 else ".").resolve()))
    sys.exit("\n".join(faults) or None)
