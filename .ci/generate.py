#!/usr/bin/env python3
"""Writes the files that follow from the tables of options and from other files, or with --check fails if one is stale.

It needs build/ to be current, with the Python module, and the Python that this was built for.
"""

import json
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import python_reference
import speed_chart

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 120
TYPES = {
    "switch": "bool",
    "integer": "int",
    "number": "float",
    "size": "str | int",
    "text": "str | int",
    "weights": "str | dict[str, float] | dict[int, float]",
    "moment": "str | float | date",
    "span": "str | float | timedelta",
    "path": "str | PathLike[str]",
    "list": "str | PathLike[str] | Sequence[str | PathLike[str]]",
}
# Text options that take other objects, by their text.
SPECIAL_KINDS = {
    "event_weights": "weights",
    "since": "moment",
    "until": "moment",
    "half_life": "span",
    "validation_last": "span",
}
HEAD = '''"""The keywords of the models. .ci/generate.py writes this file from the library's tables of options."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, timedelta
from os import PathLike
from typing import Literal, TypedDict
'''


class Keyword(NamedTuple):
    name: str
    kind: str
    words: list[str]
    default: object
    help: str

    def declaration(self) -> str:
        annotation = (
            f"Literal{json.dumps(self.words)}" if self.words else TYPES[SPECIAL_KINDS.get(self.name, self.kind)]
        )
        return f"    {self.name}: {annotation}{' | None' if self.default is None else ''}"

    def field(self) -> str:
        if isinstance(self.default, str):
            return f"{self.declaration()} = {json.dumps(self.default)}"
        return f"{self.declaration()} = {str(self.default).removesuffix('.0').replace('e+', 'e')}"


def docstring(keywords: list[Keyword]) -> str:
    lines = [f"{keyword.name}={keyword.default!r}: {keyword.help}" for keyword in keywords]
    wrapped = (textwrap.fill(line, WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines)
    return '    """Keywords:\n\n' + "\n".join(wrapped) + '\n    """\n'


def model_class(name: str, keywords: list[Keyword]) -> str:
    """`factors` alone may be given by position."""
    first, *rest = sorted(keywords, key=lambda keyword: keyword.name != "factors")
    fields = [first.field(), "    _: KW_ONLY", *map(Keyword.field, rest)]
    return "\n".join(["@dataclass(eq=False, repr=False)", f"class {name}:", docstring([first, *rest]), *fields, ""])


def typed_dict(name: str, keywords: list[Keyword]) -> str:
    head = f"class {name}(TypedDict, total=False):"
    return "\n".join([head, docstring(keywords), *map(Keyword.declaration, keywords), ""])


def keyword_tables(module_folder: Path) -> dict[str, list[Keyword]]:
    # The module is loaded without its package, which imports the file that is to be written.
    sys.path.insert(0, str(module_folder))
    return {name: [Keyword(*line) for line in lines] for name, lines in import_module("_core").tables().items()}


def python_keywords(tables: dict[str, list[Keyword]]) -> str:
    # Where a column's text may be its number, a job's is a path.
    fit, tune = (
        [line._replace(kind="path") if line.kind == "text" else line for line in tables[name]]
        for name in ("fit", "tune")
    )
    classes = [
        model_class("AlsKeywords", tables["train"] + tables["read"] + tables["context"]),
        model_class("NmfKeywords", tables["nmf"] + tables["context"]),
        typed_dict("ReadKeywords", tables["read"]),
        typed_dict("FitKeywords", fit),
        typed_dict("TuneKeywords", tune),
    ]
    return "\n\n".join([HEAD, *classes])


def python_page(tables: dict[str, list[Keyword]]) -> str:
    def table(*names: str) -> str:
        lines = (f"| `{line.name}` | `{line.default!r}` | {line.help} |" for name in names for line in tables[name])
        return "\n".join(["| Keyword | Default | |", "|---|---|---|", *lines])

    keywords = {
        "ALS": table("train", "read", "context"),
        "ALS.fit": table("fit"),
        "ALS.tune": table("tune"),
        "NMF": table("nmf", "context"),
    }
    return python_reference.page(ROOT / "python/halfstep", keywords)


def generated(build: Path) -> dict[str, str]:
    tables = keyword_tables(build / "python/halfstep")
    return {
        "docs/options.md": subprocess.check_output([build / "bin/halfstep", "--help-markdown"], text=True),
        "python/halfstep/_keywords.py": python_keywords(tables),
        "docs/python-reference.md": python_page(tables),
        "docs/pictures/speed.svg": speed_chart.picture((ROOT / "docs/performance.md").read_text()),
    }


if __name__ == "__main__":
    for name, text in generated(ROOT / "build").items():
        path = ROOT / name
        if path.exists() and path.read_text() == text:
            continue
        if "--check" in sys.argv:
            sys.exit(f"{name} is stale; run .deps/venv/bin/python .ci/generate.py")
        path.write_text(text)
