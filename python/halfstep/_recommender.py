"""A model folder, opened to answer questions."""

from collections.abc import Iterable
from os import PathLike, fspath
from typing import TYPE_CHECKING

from . import _core
from ._common import Device, card, context, path_of
from ._data import Ids
from ._keywords import AlsKeywords, ReadKeywords
from ._questions import Opened, Questions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Recommender(Questions):
    """Answers the questions of `ALS` from a model folder of any kind, which it maps and does not load.

    It opens at once, whatever the model's size, and processes share its memory. Each block of a file is checked when
    it is first used, so any question may raise ValueError for damage. It keeps answering from the same model if the
    folder is replaced. The further keywords are those of `ALS` that say how to read a table, such as `user_column`.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        *,
        device: Device = "auto",
        threads: int = 0,
        **reading: "Unpack[ReadKeywords]",
    ) -> None:
        if unknown := reading.keys() - ReadKeywords.__annotations__.keys():
            raise TypeError(f"Recommender() got an unexpected keyword argument '{min(unknown)}'")
        self.folder = fspath(path_of("folder", folder))
        self._keywords = AlsKeywords(**reading)
        self._mapped = Opened(_core.Recommender.open(folder, context(device, threads)))

    def __reduce__(self) -> str:
        raise TypeError("a Recommender cannot be pickled; open the folder again in the other process, or fork")

    def __repr__(self) -> str:
        return f"Recommender({self.folder!r})"

    def _repr_html_(self) -> str:
        return card(repr(self), self._mapped.facts())

    @property
    def _opened(self) -> Opened:
        return self._mapped

    @property
    def _reading_keywords(self) -> object:
        return self._keywords

    def _has_text_users(self, opened: Opened, given: Ids | None) -> bool:
        """They come back as they were given, since the model's own would all have to be read to tell."""
        return isinstance(given, Iterable) and (
            isinstance(given, bytes) or any(isinstance(one, str | bytes) for one in given)
        )
