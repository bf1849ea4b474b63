"""The polar decomposition."""

from types import SimpleNamespace
from typing import Literal

from numpy.typing import ArrayLike

from . import _core
from ._common import Device, Floats, as_floats, context


def polar(
    a: ArrayLike,
    *,
    method: Literal["auto", "newton", "newton-schulz"] = "auto",
    device: Device = "auto",
    threads: int = 0,
) -> tuple[Floats, Floats]:
    """Returns (q, h) with a = q @ h, as scipy.linalg.polar does: in float32 for float32, and otherwise in float64."""
    return _core.polar(context(device, threads), as_floats(a, 2), SimpleNamespace(method=method))
