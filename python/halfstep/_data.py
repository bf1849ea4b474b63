"""Turns matrices, tables, files and ids into what the core takes. It imports neither SciPy, pandas nor pyarrow."""

import contextlib
import warnings
from collections.abc import Iterable, Mapping
from decimal import Decimal
from os import PathLike
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrow import table_of
from ._common import is_sparse
from ._messages import WrongType, warn, wrong_type

Id = int | float | str | bytes | UUID | Decimal | np.number[Any]
Ids = Id | Iterable[Id]
ArrowTexts = tuple[NDArray[np.int64], NDArray[np.uint8]]
IdColumn = NDArray[np.int64] | NDArray[np.uint64] | list[str] | list[bytes] | ArrowTexts
SAMPLE_ROWS = 500
ARROW_TEXT_TYPES = {"string", "large_string", "string_view", "binary", "large_binary", "binary_view"}


def whole_ids(ids: NDArray[np.floating[Any]], what: str) -> NDArray[np.int64]:
    """A float is an id if it is whole, and too small to have lost a digit."""
    wrong = (ids != np.trunc(ids)) | (np.abs(ids) >= 2.0 ** min(np.finfo(ids.dtype).nmant + 1, 53))
    if wrong.any():
        raise ValueError(
            f"{what} ids must be integers or text, and one is {ids[wrong.argmax()]}: as a {ids.dtype} it "
            "has a fraction, or may have lost digits"
        )
    return ids.astype(np.int64)


def id_text(value: object, what: str) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if isinstance(value, str):
        return value.strip(" \t")
    if isinstance(value, int | np.integer | UUID) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            raise ValueError(f"one of the {what} ids is missing")
        return str(whole_ids(np.array([value]), what)[0])
    raise WrongType(f"{what} ids must be integers or text, and one is {value!r:.60}")


def is_uuids(column: object) -> bool:
    """Of Arrow, which would give NumPy their raw bytes."""
    return getattr(getattr(column, "type", None), "extension_name", None) == "arrow.uuid"


def id_texts(ids: Ids, what: str) -> list[str]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [id_text(ids, what)]
    cells: Any = ids
    if is_uuids(ids):
        cells = cells.to_pylist()
    elif hasattr(ids, "__array__"):
        cells = np.atleast_1d(np.asarray(ids)).tolist()
    return [id_text(value, what) for value in cells]


def maps_users(given: object) -> bool:
    """Whether it is a dict of several ids for each key."""
    return isinstance(given, Mapping) and any(
        isinstance(value, Iterable) and not isinstance(value, str | bytes) for value in given.values()
    )


def item_texts(name: str, items: Ids | None) -> list[str]:
    """Of `allow` or `block`, where the keys of a dict are items."""
    if maps_users(items):
        raise WrongType(f"{name} must be item ids here; recommend's block and candidates can map users to items")
    if name == "block" and isinstance(items, Mapping) and items:
        warn("the keys of block are taken for items; to block items for each user, map the users to lists")
    return [] if items is None else id_texts(items, "item")


def arrow_texts(column: Any) -> ArrowTexts | None:
    """The offsets and bytes of an Arrow column of text with no gaps, or of a pandas column that holds one."""
    if getattr(getattr(column, "dtype", None), "storage", None) == "pyarrow":
        column = getattr(column, "array", column).__arrow_array__()
    if str(getattr(column, "type", None)) not in ARROW_TEXT_TYPES or column.null_count or len(column) == 0:
        return None
    column = column.cast("large_binary")
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, offsets, text = column.buffers()
    return np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset), np.frombuffer(text or b"", np.uint8)


def id_column(ids: Ids, what: str) -> IdColumn:
    """Only a column of mixed or unusual types is gone through cell by cell in Python."""
    if texts := arrow_texts(ids):
        return texts
    if is_uuids(ids):
        return id_texts(ids, what)
    cells: list[Any]
    if hasattr(ids, "__array__"):
        array = np.atleast_1d(np.asarray(ids))
        if array.ndim != 1:
            raise ValueError(f"{what} ids must lie along one axis, not {array.ndim}")
        if array.dtype.kind == "f" and np.isnan(array).any():
            raise ValueError(f"the {what} id of row {np.isnan(array).argmax()} (counting from 0) is missing")
        if array.dtype != bool and np.can_cast(array.dtype, np.int64):
            return np.ascontiguousarray(array, np.int64)
        if array.dtype.kind == "f":
            return whole_ids(array, what)
        if array.dtype.kind == "u":
            return np.ascontiguousarray(array, np.uint64)
        cells = array.tolist()
    else:
        cells = [ids] if isinstance(ids, str | bytes) or not isinstance(ids, Iterable) else list(ids)
    types = set(map(type, cells))
    if types == {int}:
        with contextlib.suppress(OverflowError):
            return np.array(cells, np.int64)
    return cells if types in ({str}, {bytes}) else id_texts(cells, what)


def values_of(column: Any) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):  # the core names a value that is not finite
        return np.ascontiguousarray(np.asarray(column), np.float32)


def times_of(column: Any) -> NDArray[np.float64]:
    times = np.asarray(column)
    if hasattr(column, "isna") and column.isna().any():
        raise ValueError("a time is missing")
    if times.dtype.kind not in "iuf":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that NumPy turns times with zones into UTC
            try:
                times = (times.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
            except ValueError as error:
                raise ValueError(
                    f"times must be numbers, datetimes or ISO dates, as pandas.to_datetime makes them: {error}"
                ) from None
    if not np.isfinite(times).all():
        raise ValueError("a time is missing")
    return np.ascontiguousarray(times, np.float64)


def events_of(column: Any) -> IdColumn:
    """As texts, of which a missing kind is the empty one."""
    if texts := arrow_texts(column):
        return texts
    cells = np.asarray(column).tolist()
    texts_of = {kind: kind_text(kind) for kind in set(cells)}
    return [texts_of[kind] for kind in cells]


def kind_text(kind: object) -> str:
    try:
        return id_text(kind, "event")
    except ValueError:
        return str(kind) if isinstance(kind, bool) else ""


def from_matrix(matrix: Any, reading: _core.Reading) -> _core.Interactions:
    cells = matrix.tocoo()
    if cells.ndim != 2 or cells.dtype.kind not in "biuf":
        raise ValueError("a sparse matrix must have two axes and real numbers")
    rows, columns = (np.ascontiguousarray(axis, np.int32) for axis in (cells.row, cells.col))
    kind = _core.NO_VALUES if cells.dtype == bool else _core.RATINGS
    return _core.Interactions.from_matrix(
        cells.shape[0], cells.shape[1], rows, columns, values_of(cells.data), kind, reading
    )


def from_table(table: Any, reading: _core.Reading) -> _core.Interactions:
    keys = list(getattr(table, "column_names", None) or getattr(table, "columns", table))
    columns = [table[key] for key in keys]
    if not any(isinstance(key, str) for key in keys) and keys != list(range(min(len(keys), 4))):
        raise ValueError("a table needs a row for each user and item; pass users x items as a SciPy sparse matrix")
    # pandas numbers the columns of a table that has no names.
    names = [key if isinstance(key, str) else "" for key in keys]
    samples = [[str(cell).encode(errors="replace").decode() for cell in column[:SAMPLE_ROWS]] for column in columns]
    user, item, value, time, event, kind = _core.find_columns(names, samples, reading)
    values = values_of(columns[value] if value >= 0 else [])
    times = times_of(columns[time] if time >= 0 else [])
    events = events_of(columns[event] if event >= 0 else [])
    users, items = id_column(columns[user], "user"), id_column(columns[item], "item")
    return _core.Interactions.from_columns(users, items, values, times, events, kind, reading)


def paths_of(data: object) -> list[str | PathLike[str]] | None:
    """None unless it names files."""
    paths: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    return paths if paths and all(isinstance(path, str | PathLike) for path in paths) else None


def in_memory(data: Any, name: str = "data") -> Any:
    """A matrix, or a table whose columns can be taken by name, as those of pandas, polars and pyarrow can."""
    if is_sparse(data) or isinstance(data, Mapping) or hasattr(data, "get_column"):
        return data
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "iloc"):
        return table_of(data)
    if hasattr(data, "collect"):
        raise wrong_type(name, "a table that has been collected", data)
    if hasattr(data, "columns"):
        return data
    raise wrong_type(name, "a SciPy sparse matrix, a table, or the paths of files", data)


def source_of(data: Any, reading: _core.Reading) -> _core.Interactions | _core.Source:
    """Files are left for a job to read, once it has checked its outputs."""
    paths = paths_of(data)
    return _core.Source.of(paths, reading) if paths else interactions_of(data, reading)


def interactions_of(data: Any, reading: _core.Reading, name: str = "data") -> _core.Interactions:
    if paths := paths_of(data):
        return _core.Source.of(paths, reading).read()
    data = in_memory(data, name)
    return from_matrix(data, reading) if is_sparse(data) else from_table(data, reading)


def pairs_of(users: Ids, items: Ids) -> _core.Interactions:
    columns = id_column(users, "user"), id_column(items, "item")
    nothing = np.empty(0, np.float32), np.empty(0)
    return _core.Interactions.from_columns(*columns, *nothing, [], _core.NO_VALUES, _core.Reading())


def pairs_by_user(items_by_user: Mapping[Any, Ids]) -> _core.Interactions:
    lists = [(id_text(user, "user"), id_texts(items, "item")) for user, items in items_by_user.items()]
    return pairs_of([user for user, items in lists for _ in items], [item for _, items in lists for item in items])
