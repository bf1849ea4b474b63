"""What the models share: their device, their help, and arrays of float32 or float64."""

from collections.abc import Callable
from functools import cache
from inspect import cleandoc
from types import SimpleNamespace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

Device = Literal["auto", "cuda", "cpu"]
Floats = NDArray[np.floating[Any]]
Documented = TypeVar("Documented")


def documents(keywords: type) -> Callable[[Documented], Documented]:
    """Adds the list of those keywords to the docstring of a class or a method, for help()."""

    def add(target: Documented) -> Documented:
        target.__doc__ = "\n\n".join(cleandoc(part.__doc__ or "") for part in (target, keywords))
        return target

    return add


@cache
def context(device: Device, threads: int) -> _core.Context:
    """Opening a GPU takes a while, so each is opened once."""
    return _core.Context(SimpleNamespace(device=device, threads=threads))


def is_sparse(data: object) -> bool:
    return hasattr(data, "tocoo")


def as_floats(values: ArrayLike, axes: int) -> Floats:
    """float32 stays as it is, and all else becomes float64."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, np.nan, values.data)
    array = np.asarray(values)
    if array.ndim != axes or array.dtype.kind not in "biuf":
        raise ValueError(f"real numbers along {axes} axes are needed, not {array.dtype} along {array.ndim}")
    return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)
