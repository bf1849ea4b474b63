"""The questions that a model answers."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._common import Table
from ._data import Id, Ids, id_text, id_texts, interactions_of, item_texts, maps_users, pairs_by_user, pairs_of
from ._features import attach
from ._messages import wrong_type

Filter = _core.Filter
Skipping = Literal["error", "skip"]


class Opened:
    """A recommender of the core, with its ids as arrays."""

    def __init__(self, core: _core.Recommender) -> None:
        self.core = core

    @cached_property
    def user_ids(self) -> NDArray[Any]:
        return read_only(self.core.user_ids())

    @cached_property
    def item_ids(self) -> NDArray[Any]:
        return read_only(self.core.item_ids())

    def facts(self) -> dict[str, str]:
        model = self.core.facts
        keywords = model.keywords
        return {
            "Kind": f"{model.kind}, {keywords['feedback']}, {keywords['factors']} factors",
            "Users": f"{self.core.users:,}",
            "Items": f"{model.items.size:,}",
            "Entries": f"{model.entries:,}",
        }

    def filter_of(self, prepared: Filter | None, allow: Ids | None, block: Ids | None) -> Filter | None:
        if not isinstance(prepared, Filter | None):
            raise wrong_type("filter", "what filter() returns", prepared)
        blocked = item_texts("block", block)
        if allow is None and not blocked:
            return prepared
        if prepared is not None:
            raise ValueError("filter cannot go with allow or block; block may still map users to their own items")
        return self.core.filter(None if allow is None else item_texts("allow", allow), blocked)


class Questions:
    """Lists come as a dict of arrays, with a row for each listed id. Subjects that are left out mean all.

    `unknown` says what an id that the model lacks gets: a KeyError, or with "skip" no list and a warning.
    Several threads may ask at once, and so may a forked process.
    """

    def filter(self, allow: Ids | None = None, block: Ids = ()) -> Filter:
        """A Filter: `allow` and `block`, prepared once for the `filter` of any number of this model's questions.

        It lapses with a new fit, `device` or `threads`.
        """
        opened = self._opened
        return opened.filter_of(None, allow, block) or opened.core.filter(None, [])

    def recommend(
        self,
        users: Ids | None = None,
        top: int = 10,
        *,
        history: Any = None,
        user_features: Any = None,
        allow: Ids | None = None,
        block: Ids | Mapping[Any, Ids] = (),
        filter: Filter | None = None,
        keep_seen: bool = False,
        unknown: Literal["error", "skip", "popular"] = "error",
        same_users: bool = False,
        block_pairs: Any = None,
        candidates: Any = None,
    ) -> Table:
        """The columns user, rank, item and score, and with unknown="popular" also source.

        With `history` the users are those of that table, and with `same_users` their trained items stay hidden too.
        `user_features` go with those users, or without a history are the users.
        `block_pairs` are never listed, and `candidates` are all that is ranked. Each is a table of user and item.
        `block` and `candidates` may instead map each user to a list of items. As `candidates`, a dict with the keys
        user and item is a table.
        """
        opened = self._opened
        blocks: _core.Interactions | None
        offered: _core.Interactions | None
        if isinstance(block, Mapping) and maps_users(block):
            if block_pairs is not None:
                raise ValueError("block_pairs cannot go with a block that maps users to items")
            blocks, block = pairs_by_user(block), ()
        else:
            blocks = None if block_pairs is None else self._pairs(block_pairs, "block_pairs")
        if isinstance(candidates, Mapping) and not is_table(candidates, self._reading_keywords):
            offered, users = pairs_by_user(candidates), list(candidates) if users is None else users
        else:
            offered = (
                None if candidates is None else self._pairs(candidates, "candidates, unless it maps users to items,")
            )
        rows = None if history is None and user_features is None else self._history(history, opened, user_features)
        question = _core.Question.of(
            texts_of(users, "user"), top, unknown, opened.filter_of(filter, allow, block), keep_seen
        )
        answer = opened.core.recommend(question, rows, same_users, blocks, offered)
        if users is None and rows is None and candidates is None:
            subjects = opened.user_ids
        else:
            subjects = answer.subjects((rows is None or same_users) and self._has_text_users(opened, users))
        return table_of(answer, ("user", subjects), ("item", opened.item_ids), unknown == "popular")

    def similar_items(
        self,
        items: Ids | None = None,
        top: int = 10,
        *,
        allow: Ids | None = None,
        block: Ids = (),
        filter: Filter | None = None,
        unknown: Skipping = "error",
    ) -> Table:
        """The columns item, rank, similar and score, which is the cosine."""
        opened = self._opened
        wanted = opened.filter_of(filter, allow, block)
        answer = opened.core.similar_items(_core.Question.of(texts_of(items, "item"), top, unknown, wanted, False))
        return table_of(answer, ("item", subjects_among(opened.item_ids, answer)), ("similar", opened.item_ids))

    def similar_users(self, users: Ids | None = None, top: int = 10, *, unknown: Skipping = "error") -> Table:
        """The columns user, rank, similar and score, which is the cosine."""
        opened = self._opened
        answer = opened.core.similar_users(_core.Question.of(texts_of(users, "user"), top, unknown, None, False))
        return table_of(answer, ("user", subjects_among(opened.user_ids, answer)), ("similar", opened.user_ids))

    def audience(
        self, items: Ids | None = None, top: int = 10, *, keep_seen: bool = False, unknown: Skipping = "error"
    ) -> Table:
        """The columns item, rank, user and score, of users who have not seen the item."""
        opened = self._opened
        answer = opened.core.audience(_core.Question.of(texts_of(items, "item"), top, unknown, None, keep_seen))
        return table_of(answer, ("item", subjects_among(opened.item_ids, answer)), ("user", opened.user_ids))

    def predict(
        self, users: Ids, items: Ids, *, unknown: Literal["error", "skip", "baseline"] = "error", clip: bool = False
    ) -> NDArray[np.float32]:
        """The score of each pair. One that is skipped has NaN, and `clip` keeps to the training ratings' range."""
        return self._opened.core.predict(pairs_of(users, items), unknown, clip)

    def explain(self, user: Id, item: Id, data: Any, top: int | None = 10, *, user_features: Any = None) -> Table:
        """The columns user, item, because and contribution: the user's entries in `data` that add most to the score.

        With top=None they are all there, and add up to it. A model with biases has two further rows, "(mean)" and
        "(item bias)", and one with user features has "(user features)". Those make `because` a column of objects.
        The score is that of the user as solved from `data`, and so differs a little from that of `predict`.
        """
        opened = self._opened
        rows = self._history(data, opened, user_features)
        parts = opened.core.explain(id_text(user, "user"), id_text(item, "item"), rows, top)
        numbered = opened.item_ids.dtype != object
        because = [int(name) if numbered and not name.startswith("(") else name for name, _ in parts]
        return {
            "user": np.array([user] * len(parts)),
            "item": np.array([item] * len(parts)),
            "because": np.array(because, np.int64 if isinstance(because[-1], int) else object),
            "contribution": np.array([contribution for _, contribution in parts]),
        }

    @property
    def user_ids(self) -> NDArray[Any]:
        """In the order of the factors' rows: int64 if all are integers, and otherwise str."""
        return self._opened.user_ids

    @property
    def item_ids(self) -> NDArray[Any]:
        """As `user_ids`."""
        return self._opened.item_ids

    @property
    def _opened(self) -> Opened:
        raise NotImplementedError

    @property
    def _reading_keywords(self) -> object:
        return self

    def _has_text_users(self, opened: Opened, given: Ids | None) -> bool:
        """Whether users who were named come back as str even if they are all digits."""
        return bool(opened.user_ids.dtype == object)

    def _history(self, data: Any, opened: Opened, users: Any = None, items: Any = None) -> _core.Interactions:
        """With the features of `users` or `items`, there need be no data."""
        keywords = self._reading_keywords
        if users is None and items is None:
            return interactions_of(data, _core.Reading.for_history(keywords, opened.core.facts))
        rows = _core.Interactions() if data is None else self._history(data, opened)
        attach(rows, keywords, users, items)
        return rows

    def _pairs(self, pairs: Any, name: str) -> _core.Interactions:
        return interactions_of(pairs, _core.Reading.for_pairs(self._reading_keywords), name)


def is_table(columns: Mapping[Any, Any], keywords: Any) -> bool:
    """A dict is one of columns if it has the user's and the item's, and otherwise one of users."""
    named = keywords.user_column, keywords.item_column
    return any(all(isinstance(name, str) and name in columns for name in names) for names in (named, ("user", "item")))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def texts_of(ids: Ids | None, what: str) -> list[str] | None:
    return None if ids is None else id_texts(ids, what)


def subjects_among(ids: NDArray[Any], answer: _core.Answer) -> NDArray[Any]:
    return answer.subjects(ids.dtype == object)


def table_of(
    answer: _core.Answer, subject: tuple[str, NDArray[Any]], listed: tuple[str, NDArray[Any]], sources: bool = False
) -> Table:
    """`subject` and `listed` each have a column's name and the ids that its numbers stand for."""
    lists, ranks, rows, scores = answer.columns()
    table = {subject[0]: subject[1][lists], "rank": ranks, listed[0]: listed[1][rows], "score": scores}
    if sources:
        table["source"] = np.array(["model", "popular"], object)[answer.popular()[lists]]
    return table
