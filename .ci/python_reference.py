"""The page of the Python API, from the package's signatures and docstrings. generate.py writes it."""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import fill

HEAD = """# Python reference

`.ci/generate.py` writes this page from the package's source.
[Python](python.md) has examples, and says what forms data may take.
"""
# Each heading, with the class or function that it describes.
SECTIONS = {
    "ALS": "ALS",
    "Recommender": "Recommender",
    "Questions of ALS and Recommender": "Questions",
    "NMF": "NMF",
    "Methods of ALS and NMF": "Estimator",
    "split": "split",
    "polar": "polar",
}


def signature(function: ast.FunctionDef, name: str) -> str:
    """Without `self` and the annotations, which an editor shows."""
    if any(ast.unparse(decorator) == "property" for decorator in function.decorator_list):
        return f"    {name}"
    given = function.args
    given.args = [argument for argument in given.args if argument.arg not in ("self", "cls")]
    for argument in ast.walk(given):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return fill(f"{name}({ast.unparse(given)})", 110, initial_indent=" " * 4, subsequent_indent=" " * (5 + len(name)))


def paragraphs(node: ast.ClassDef | ast.FunctionDef, keywords: Mapping[str, str]) -> Iterator[str]:
    """`keywords` has a table for each `Class` or `Class.method` whose keywords are options."""
    if isinstance(node, ast.FunctionDef):
        yield signature(node, node.name)
    yield ast.get_docstring(node) or ""
    yield keywords.get(node.name, "")
    for member in node.body if isinstance(node, ast.ClassDef) else []:
        if not isinstance(member, ast.FunctionDef):
            continue
        if member.name == "__init__":
            yield signature(member, node.name)
        elif not member.name.startswith("_"):
            yield from (f"### {member.name}", signature(member, member.name), ast.get_docstring(member) or "")
            yield keywords.get(f"{node.name}.{member.name}", "")


def page(package: Path, keywords: Mapping[str, str]) -> str:
    nodes = (node for path in package.glob("*.py") for node in ast.parse(path.read_text()).body)
    named = {node.name: node for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    parts = (part for title, name in SECTIONS.items() for part in (f"## {title}", *paragraphs(named[name], keywords)))
    return "\n".join([HEAD, *(f"{part}\n" for part in parts if part)])
