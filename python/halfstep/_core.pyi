"""The private module that python/bindings builds. `flags` is any object with attributes named as the flags."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.floating[Any]]
_Singles: TypeAlias = NDArray[np.float32]
_Rows: TypeAlias = NDArray[np.int32]
_Numbers: TypeAlias = NDArray[np.int64]
_Path: TypeAlias = str | PathLike[str]
_Stages: TypeAlias = dict[str, dict[str, Any]]
_Callback: TypeAlias = Callable[[str], object]
_ArrowTexts: TypeAlias = tuple[NDArray[np.int64], NDArray[np.uint8]]
_IdColumn: TypeAlias = NDArray[np.int64] | NDArray[np.uint64] | list[str] | list[bytes] | _ArrowTexts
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
    def for_pairs(flags: object, /) -> Reading: ...
    @staticmethod
    def for_history(flags: object, model: Model, /) -> Reading: ...

class Catalogue:
    @staticmethod
    def of(
        columns: list[tuple[str, NDArray[np.int64], list[str], _Singles]], side: str, id_column: str, /
    ) -> Catalogue: ...

class Interactions:
    def __init__(self) -> None: ...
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

class Source:
    @staticmethod
    def of(paths: Sequence[_Path], reading: Reading, /) -> Source: ...
    def read(self) -> Interactions: ...

class Side:
    size: int
    factors: _Singles
    bias: _Singles

class Guidance: ...

class Model:
    users: Side
    items: Side
    mean: float
    kind: str
    entries: int
    keywords: dict[str, Any]
    history: str
    @staticmethod
    def load(folder: _Path, /) -> Model: ...
    def save(self, folder: _Path, overwrite: bool, /) -> None: ...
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
    ) -> tuple[str, NDArray[Any], dict[str, NDArray[Any]]]: ...
    def extend(self, context: Context, data: Interactions, /) -> Model: ...
    def align(self, context: Context, older: Model, /) -> Model: ...
    def sequence(self, context: Context, events: Interactions, keywords: dict[str, Any], /) -> Model: ...

class Filter: ...

class Question:
    @staticmethod
    def of(ids: list[str] | None, top: int, unknown: str, filter: Filter | None, keep_seen: bool, /) -> Question: ...

class Answer:
    def columns(self) -> tuple[_Numbers, _Numbers, _Rows, _Singles]: ...
    def subjects(self, as_text: bool, /) -> NDArray[Any]: ...
    def popular(self) -> NDArray[np.uint8]: ...

class Recommender:
    facts: Model
    users: int
    @staticmethod
    def of(model: Model, context: Context, /) -> Recommender: ...
    @staticmethod
    def open(folder: _Path, context: Context, /) -> Recommender: ...
    def user_ids(self) -> NDArray[Any]: ...
    def item_ids(self) -> NDArray[Any]: ...
    def filter(self, allow: list[str] | None, block: list[str], /) -> Filter: ...
    def recommend(
        self,
        question: Question,
        history: Interactions | None,
        same_users: bool,
        block_pairs: Interactions | None,
        candidates: Interactions | None,
        /,
    ) -> Answer: ...
    def similar_items(self, question: Question, /) -> Answer: ...
    def similar_users(self, question: Question, /) -> Answer: ...
    def audience(self, question: Question, /) -> Answer: ...
    def predict(self, pairs: Interactions, unknown: str, clip: bool, /) -> _Singles: ...
    def explain(self, user: str, item: str, data: Interactions, top: int | None, /) -> list[tuple[str, float]]: ...

def export(model: Model, output: _Path, format: str, /) -> None: ...
def split_rows(data: Interactions, flags: object, /) -> tuple[_Numbers, _Numbers]: ...
def read_features(path: _Path, side: str, id_column: str, /) -> Catalogue: ...
def attach_features(
    data: Interactions | Source, users: Catalogue | None, items: Catalogue | None, columns: list[str], /
) -> None: ...
def split_files(data: Interactions | Source, flags: object, train: _Path, test: _Path, /) -> tuple[int, int, int]: ...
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
    data: Interactions | Source,
    flags: object,
    guidance: Guidance,
    stages: _Stages,
    keywords: Mapping[str, object],
    callback: _Callback,
    /,
) -> str: ...
def run_tuning(
    context: Context,
    data: Interactions | Source,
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
