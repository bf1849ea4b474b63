"""What the models share: their keywords, their device, their help, and arrays of float32 or float64."""

from collections.abc import Callable
from dataclasses import Field, fields
from functools import cache
from html import escape
from inspect import cleandoc
from os import PathLike
from types import SimpleNamespace
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._messages import WrongType, wrong_type

Device = Literal["auto", "cuda", "cpu"]
Floats = NDArray[np.floating[Any]]
Table = dict[str, NDArray[Any]]
Documented = TypeVar("Documented")
Model = TypeVar("Model", bound="Estimator")


def documents(keywords: type) -> Callable[[Documented], Documented]:
    """Adds the list of those keywords to the docstring of a class or a method, for help()."""

    def add(target: Documented) -> Documented:
        target.__doc__ = "\n\n".join(cleandoc(part.__doc__ or "") for part in (target, keywords))
        return target

    return add


class Estimator:
    """A dataclass of keywords, as scikit-learn and notebooks take one."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords and their values, as in scikit-learn."""
        return {option.name: getattr(self, option.name) for option in fields(self) if option.init}

    def set_params(self: Model, **params: Any) -> Model:
        """Changes keywords, as in scikit-learn."""
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no keyword {min(unknown)}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        """It has the keywords that are not at their defaults."""
        defaults = {option.name: repr(option.default) for option in fields(self)}
        given = (f"{name}={value!r}" for name, value in self.get_params().items() if repr(value) != defaults[name])
        return f"{type(self).__name__}({', '.join(given)})"

    def _repr_html_(self) -> str:
        return card(repr(self), self._facts())

    def _facts(self) -> dict[str, str]:
        """What a notebook shows of a fitted model. Empty for any other."""
        raise NotImplementedError


def card(title: str, facts: dict[str, str]) -> str:
    rows = "".join(f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>" for name, text in facts.items())
    return f"<div><code>{escape(title)}</code>{f'<table>{rows}</table>' if rows else '<p>Not fitted</p>'}</div>"


@cache
def context(device: Device, threads: int) -> _core.Context:
    """Opening a GPU takes a while, so each is kept open."""
    return _core.Context(SimpleNamespace(device=device, threads=threads))


def path_of(name: str, path: object) -> str | PathLike[str]:
    if not isinstance(path, str | PathLike):
        raise wrong_type(name, "a path", path)
    return path


def is_sparse(data: object) -> bool:
    return hasattr(data, "tocoo")


def as_floats(values: ArrayLike, axes: int) -> Floats:
    """float32 stays as it is, and all else becomes float64."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, np.nan, values.data)
    array = np.asarray(values)
    if array.ndim != axes or array.dtype.kind not in "biuf":
        error = ValueError if array.dtype.kind in "biuf" else WrongType
        raise error(f"real numbers along {axes} axes are needed, not {array.dtype} along {array.ndim}")
    return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)
