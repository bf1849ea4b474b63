"""Turns tables of side features into what the core takes."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._common import is_sparse
from ._data import id_text, in_memory
from ._messages import wrong_type

Column = tuple[str, NDArray[np.int64], list[str], NDArray[np.float32]]


def attach(
    rows: _core.Interactions | _core.Source, keywords: Any, users: Any, items: Any, columns: str | Iterable[str] = ()
) -> None:
    """`keywords` has the names of the data's columns of ids, which a table of features may share."""
    _core.attach_features(
        rows,
        catalogue_of(users, "user", keywords.user_column),
        catalogue_of(items, "item", keywords.item_column),
        [columns] if isinstance(columns, str) else list(columns),
    )


def catalogue_of(table: Any, side: str, id_column: object) -> _core.Catalogue | None:
    name = id_column if isinstance(id_column, str) else ""
    if table is None:
        return None
    if isinstance(table, str | PathLike):
        return _core.read_features(table, side, name)
    if hasattr(table, "to_frame"):
        table = table.to_frame()
    if isinstance(table, np.ndarray) and table.ndim == 2:
        table = {side: np.arange(len(table)), "embedding": table}
    if is_sparse(table) or not (
        hasattr(table, "keys") or hasattr(table, "columns") or hasattr(table, "__arrow_c_stream__")
    ):
        raise wrong_type(f"{side}_features", "a table, a path, or an array with a row for each id", table)
    if getattr(getattr(table, "index", None), "name", None) is not None and table.index.name not in table.columns:
        table = table.reset_index()
    index = getattr(table, "index", None) if hasattr(table, "iloc") else None
    is_labelled = index is not None and index.name is None and not np.array_equal(index, np.arange(len(index)))
    labels = [column_of("", index)] if is_labelled else []
    table = in_memory(table, f"{side}_features")
    keys = list(getattr(table, "column_names", None) or getattr(table, "columns", table))
    return _core.Catalogue.of(labels + [column_of(str(key), table[key]) for key in keys], side, name)


def column_of(name: str, cells: Any) -> Column:
    if isinstance(cells, np.ndarray) and cells.ndim == 2:
        offsets = np.arange(len(cells) + 1, dtype=np.int64) * cells.shape[1]
        return name, offsets, [], np.ascontiguousarray(cells, np.float32).ravel()
    rows = cells.to_pylist() if hasattr(cells, "to_pylist") else cells.to_list() if hasattr(cells, "to_list") else cells
    lists = [cell if is_list(cell) else () if is_missing(cell) else (cell,) for cell in rows]
    offsets = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    filled = [cell for cell in rows if is_list(cell) and len(cell)]
    if filled and all(isinstance(next(iter(cell)), float | np.floating) for cell in filled):
        return name, offsets, [], np.concatenate([np.asarray(cell, np.float32) for cell in lists])
    return name, offsets, [word_of(value) for cell in lists for value in cell], np.empty(0, np.float32)


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def is_missing(cell: object) -> bool:
    """pandas has marks of its own, which are told by their names so that it need not be imported."""
    is_nan = isinstance(cell, float | np.floating) and bool(np.isnan(cell))
    return cell is None or is_nan or type(cell).__name__ in ("NAType", "NaTType")


def word_of(value: object) -> str:
    """A whole number is spelled as an id is."""
    if isinstance(value, str):
        return value
    try:
        return "" if is_missing(value) else id_text(value, "feature")
    except (ValueError, TypeError):
        return str(value)
