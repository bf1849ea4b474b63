"""All that needs pyarrow, which is imported only here, and only when it is first needed."""

from pathlib import Path
from typing import Any


def file_calls() -> object:
    try:
        import pyarrow.parquet  # noqa: F401 (it loads the libraries that the next line links to)

        from . import _files
    except ImportError as error:
        raise ImportError(f"table files need the pyarrow of `pip install 'halfstep[files]'`: {error}") from error
    return _files.calls


def table_of(stream: object) -> Any:
    """From anything with the Arrow C stream interface."""
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError(f"a {type(stream).__name__} is read through pyarrow, which is not installed") from error
    return pyarrow.table(stream)


def write_parquet(table: Any, path: Path) -> Path:
    file_calls()
    import pyarrow.parquet

    pyarrow.parquet.write_table(table_of(table.reset_index(drop=True) if hasattr(table, "iloc") else table), path)
    return path
