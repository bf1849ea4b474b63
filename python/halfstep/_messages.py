"""The core's errors and warnings, as Python's users should read them."""

import re
import sys
import warnings
from functools import cache
from pathlib import Path
from types import FrameType

from . import _core

# What stands in quotes is the user's own text.
FLAG = re.compile(r"(?<![^\s(])(?:'[^']*'|--([a-z]+(?:-[a-z]+)*)(?: ([\w.=,]*\w)(?![\w-]))?)")
OPPOSITES = {"no_header": "header=False", "decimal_point": "decimal_comma=False"}


class WrongType(TypeError, ValueError):
    """An argument of the wrong type. It is a ValueError too, as all bad input is."""


def wrong_type(name: str, wanted: str, given: object) -> WrongType:
    return WrongType(f"{name} must be {wanted}, not {type(given).__name__}")


@cache
def choices() -> dict[str, list[str]]:
    words = {name: words for lines in _core.tables().values() for name, _, words, _, _ in lines}
    return words | {"unknown": ["error", "skip", "popular", "baseline"]}


def as_keyword(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    keyword, word = match[1].replace("-", "_"), match[2]
    keyword = OPPOSITES.get(keyword, keyword)
    if word is None:
        return keyword
    if word in choices().get(keyword, ()) or word == "none" or "=" in word:
        return f'{keyword}="{word}"'
    return f"{keyword}={word}" if re.fullmatch(r"[\d.]+", word) else f"{keyword} {word}"


def in_keywords(text: str) -> str:
    """`--feedback implicit` becomes `feedback="implicit"`."""
    return FLAG.sub(as_keyword, text)


def warn(text: str) -> None:
    """It points at the line that called the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, level = frame.f_back, level + 1
    warnings.warn(in_keywords(text), stacklevel=level)
