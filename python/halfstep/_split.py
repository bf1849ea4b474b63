"""Holding out a part of the data."""

from collections.abc import Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrow import write_parquet
from ._common import is_sparse, path_of
from ._data import in_memory, interactions_of, paths_of, source_of
from ._keywords import AlsKeywords, ReadKeywords

if TYPE_CHECKING:
    from typing_extensions import Unpack

COLUMNS = {"user_column", "item_column", "value_column", "time_column"}


def split(
    data: Any,
    *,
    by: Literal["random", "last", "time"] = "random",
    test_fraction: float = 0.2,
    seed: int = 0,
    at: str | float | date | None = None,
    train: str | PathLike[str] | None = None,
    test: str | PathLike[str] | None = None,
    **reading: "Unpack[ReadKeywords]",
) -> Any:
    """Holds out the rows that `halfstep split` would, and returns the training part and the test part.

    Each is a table or a matrix like `data`, with all its columns. With `train` and `test` it writes those files
    instead, and returns what --json prints. Data in files needs that, and so do keywords that prepare events.
    """
    if unknown := reading.keys() - ReadKeywords.__annotations__.keys():
        raise TypeError(f"split() got an unexpected keyword argument '{min(unknown)}'")
    options = SimpleNamespace(by=by, test_fraction=test_fraction, seed=seed, at=at)
    how = _core.Reading.for_training(AlsKeywords(**reading), by != "random")
    if train is not None or test is not None:
        outputs = path_of("train", train), path_of("test", test)
        with TemporaryDirectory() as scratch:
            # The job copies every column of a file, where of rows in memory it has only those that it trains on.
            if not paths_of(data) and not is_sparse(data):
                data = write_parquet(in_memory(data), Path(scratch, "data.parquet"))
            counts = _core.split_files(source_of(data, how), options, *outputs)
        return dict(zip(("train", "test", "seen_rows"), counts, strict=True))
    if paths_of(data):
        raise ValueError("files are split into files, so train and test must name those")
    if further := reading.keys() - COLUMNS:
        raise ValueError(f"{min(further)} changes the rows, so train and test must name files for them")
    data = in_memory(data)
    return tuple(rows_of(data, rows) for rows in _core.split_rows(interactions_of(data, how), options))


def rows_of(data: Any, rows: NDArray[np.int64]) -> Any:
    if is_sparse(data):
        cells = data.tocoo()
        return type(cells)((cells.data[rows], (cells.row[rows], cells.col[rows])), cells.shape).asformat(data.format)
    if isinstance(data, Mapping):
        return {name: np.asarray(column)[rows] for name, column in data.items()}
    return data.take(rows) if hasattr(data, "take") else data[rows]
