"""The private module that python/bindings builds. `flags` is any object with attributes named as the flags."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.floating[Any]]
_Singles: TypeAlias = NDArray[np.float32]
_Rows: TypeAlias = NDArray[np.int32]
_Stages: TypeAlias = dict[str, dict[str, Any]]
_Callback: TypeAlias = Callable[[str], object]
_ArrowTexts: TypeAlias = tuple[NDArray[np.int64], NDArray[np.uint8]]
_IdColumn: TypeAlias = NDArray[np.int64] | NDArray[np.uint64] | list[str] | list[bytes] | _ArrowTexts
Lists: TypeAlias = tuple[_Rows, _Rows, _Singles]
NmfResult: TypeAlias = tuple[_Floats, _Floats, float, int, str]

version: str
NO_VALUES: int
RATINGS: int

class Rejected(RuntimeError): ...

class Context:
    def __init__(self, flags: object, /) -> None: ...

class Reading:
    @staticmethod
    def for_training(flags: object, times: bool, /) -> Reading: ...
    @staticmethod
    def for_held_out_rows(flags: object, /) -> Reading: ...
    @staticmethod
    def for_history(flags: object, model: Model, /) -> Reading: ...

class Interactions:
    @staticmethod
    def from_columns(
        users: _IdColumn,
        items: _IdColumn,
        values: _Singles,
        times: NDArray[np.float64],
        events: _IdColumn,
        kind: int,
        reading: Reading,
        /,
    ) -> Interactions: ...
    @staticmethod
    def from_matrix(
        height: int, width: int, rows: _Rows, columns: _Rows, values: _Singles, kind: int, reading: Reading, /
    ) -> Interactions: ...

class Side:
    id_lines: str
    factors: _Singles
    bias: _Singles

class NewUsers:
    users: Side

class ListOptions: ...
class Guidance: ...

class Model:
    users: Side
    items: Side
    mean: float
    keywords: dict[str, Any]
    history: str
    @staticmethod
    def load(folder: str | PathLike[str], /) -> Model: ...
    def save(self, folder: str | PathLike[str], overwrite: bool, /) -> None: ...
    def list_options(self, top: int, allow: list[str] | None, block: list[str], /) -> ListOptions: ...
    def fold_in(self, context: Context, history: Interactions, /) -> NewUsers: ...
    def recommend(
        self, context: Context, users: list[str] | None, fresh: NewUsers | None, options: ListOptions, /
    ) -> Lists: ...
    def similar_items(self, context: Context, items: list[str] | None, options: ListOptions, /) -> Lists: ...
    def predict(self, context: Context, pairs: Interactions, /) -> _Singles: ...
    def evaluate(
        self,
        context: Context,
        test: Interactions,
        k: list[int],
        keep_seen: bool,
        allow: list[str] | None,
        block: list[str],
        unknown: str,
        against: Model | None,
        per_user: bool,
        /,
    ) -> tuple[str, Side, dict[str, NDArray[Any]]]: ...

def tables() -> dict[str, list[tuple[str, str, list[str], object, str]]]: ...
def guidance(
    validation: Interactions | None,
    k: int,
    patience: int,
    warm_start: Model | None,
    align_to: Model | None,
    keep_seen: bool,
    /,
) -> Guidance: ...
def fit(context: Context, data: Interactions, flags: object, guidance: Guidance, callback: _Callback, /) -> Model: ...
def run_training(
    context: Context,
    data: Interactions,
    flags: object,
    guidance: Guidance,
    stages: _Stages,
    keywords: Mapping[str, object],
    callback: _Callback,
    /,
) -> str: ...
def run_tuning(
    context: Context,
    data: Interactions,
    flags: object,
    guidance: Guidance,
    stages: _Stages,
    keywords: Mapping[str, object],
    callback: _Callback,
    /,
) -> str: ...
def find_columns(
    names: list[str], samples: list[list[str]], reading: Reading, /
) -> tuple[int, int, int, int, int, int]: ...
def dense_nmf(
    context: Context, x: _Floats, flags: object, w: _Floats | None, h: _Floats | None, fixed_h: bool, /
) -> NmfResult: ...
def sparse_nmf(
    context: Context,
    columns: int,
    offsets: NDArray[np.int64],
    indices: _Rows,
    values: _Floats,
    flags: object,
    w: _Floats | None,
    h: _Floats | None,
    fixed_h: bool,
    /,
) -> NmfResult: ...
def polar(context: Context, a: _Floats, flags: object, /) -> tuple[_Floats, _Floats]: ...
