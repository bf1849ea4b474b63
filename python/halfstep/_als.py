"""Alternating least squares."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._common import Device, context, documents
from ._data import Ids, id_column, id_texts, ids_of, interactions_of
from ._keywords import AlsKeywords, FitKeywords, TuneKeywords

if TYPE_CHECKING:
    from typing_extensions import Unpack

Table = dict[str, NDArray[Any]]
Callback = Callable[[dict[str, Any]], object]
Stages = str | Iterable[str] | Mapping[str, Mapping[str, Any]]


class Chosen(str):
    """A keyword that was left to the data, as the last fit chose it."""

    __slots__ = ()


class Fitted:
    """A model of the core, with its ids as arrays."""

    def __init__(self, model: _core.Model) -> None:
        self.model = model
        self.user_ids, self.item_ids = ids_of(model.users), ids_of(model.items)
        self.user_ids.flags.writeable = self.item_ids.flags.writeable = False

    def __getstate__(self) -> dict[str, bytes]:
        """A pickle holds the files of the model folder, and so opens in every later release."""
        with TemporaryDirectory() as folder:
            self.model.save(Path(folder, "model"), False)
            return {path.name: path.read_bytes() for path in Path(folder, "model").iterdir()}

    def __setstate__(self, files: dict[str, bytes]) -> None:
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            vars(self).update(vars(Fitted(_core.Model.load(folder))))

    def list_options(self, top: int, allow: Ids | None, block: Ids) -> _core.ListOptions:
        return self.model.list_options(top, None if allow is None else id_texts(allow, "item"), id_texts(block, "item"))

    def table(self, subject: str, listed: str, subject_ids: NDArray[Any], lists: "_core.Lists") -> Table:
        rows, items, scores = lists
        which, places = np.nonzero(items >= 0)
        return {
            subject: subject_ids[rows[which]],
            "rank": places + 1,
            listed: self.item_ids[items[which, places]],
            "score": scores[which, places],
        }


@documents(AlsKeywords)
@dataclass(eq=False)
class ALS(AlsKeywords):
    """A recommender. The keywords are the flags of `halfstep train`, and None leaves the choice to the data.
    After a fit, `feedback` says what was chosen.

    Data is a SciPy sparse matrix or array of users x items, whose ids are its row and column numbers, or a pandas
    or Arrow table, or a dict of columns. Bad input raises ValueError, and an id that the model lacks KeyError.
    """

    summary: dict[str, Any] | None = field(default=None, init=False, repr=False)
    _fitted: Fitted | None = field(default=None, init=False, repr=False)

    @documents(FitKeywords)
    def fit(
        self,
        data: Any,
        *,
        validation: Any = None,
        k: int = 10,
        patience: int = 0,
        keep_seen: bool = False,
        warm_start: "ALS | None" = None,
        align_to: "ALS | None" = None,
        callback: Callback | None = None,
        stages: Stages = (),
        **job: "Unpack[FitKeywords]",
    ) -> "ALS":
        """Trains, calling `callback` with each iteration's line of the history. To stop it, raise.

        With `output` it runs the whole job of `halfstep train`: it saves the model and its report there, runs the
        `stages`, and sets `summary` to what --json prints. `stages` lists their names, or maps each to its keywords.
        """
        staged = keywords_by_stage(stages)
        if unknown := job.keys() - FitKeywords.__annotations__.keys():
            raise TypeError(f"fit() got an unexpected keyword argument '{min(unknown)}'")
        output = folder_of(job)
        if output is None and (staged or any(job.values())):
            raise ValueError("stages, checkpoints, overwrite, must_beat and log need an output")
        rows = self._begin(data, "sequence" in staged)
        held_out = None if validation is None else self._read(validation)
        guidance = _core.guidance(held_out, k, patience, model_of(warm_start), model_of(align_to), keep_seen)
        hear = line_reader(callback)
        if output is None:
            self._take(_core.fit(self._context, rows, self, guidance, hear), None)
        else:
            self._adopt(_core.run_training(self._context, rows, self, guidance, staged, job, hear), output)
        return self

    @documents(TuneKeywords)
    def tune(
        self,
        data: Any,
        *,
        validation: Any = None,
        callback: Callback | None = None,
        stages: Stages = (),
        **job: "Unpack[TuneKeywords]",
    ) -> "ALS":
        """Searches from this model's keywords as `halfstep tune` does, takes on the best, and trains on all the data.

        `summary` then has the `trials`, the `best` and the `baseline`. The rest is as for `fit`.
        """
        staged = keywords_by_stage(stages)
        with TemporaryDirectory() as scratch:
            if (output := folder_of(job)) is None:
                if staged:
                    raise ValueError("stages need an output")
                output = job["output"] = Path(scratch, "model")
            rows = self._begin(data, "sequence" in staged or bool(job.get("validation_last")))
            guidance = _core.guidance(None if validation is None else self._read(validation), 0, 0, None, None, False)
            self._adopt(
                _core.run_tuning(self._context, rows, self, guidance, staged, job, line_reader(callback)), output
            )
        best = self._state.model.keywords
        vars(self).update({key: best[key] for key in ("factors", "regularization", "rating_scale", "alpha")})
        return self

    def recommend(
        self,
        users: Ids | None = None,
        top: int = 10,
        *,
        history: Any = None,
        allow: Ids | None = None,
        block: Ids = (),
    ) -> Table:
        """The columns user, rank, item and score, for some users or all. With `history`, they are its users."""
        state = self._state
        fresh = (
            None
            if history is None
            else state.model.fold_in(
                self._context, interactions_of(history, _core.Reading.for_history(self, state.model))
            )
        )
        names = None if users is None else id_texts(users, "user")
        lists = state.model.recommend(self._context, names, fresh, state.list_options(top, allow, block))
        return state.table("user", "item", state.user_ids if fresh is None else ids_of(fresh.users), lists)

    def similar_items(
        self, items: Ids | None = None, top: int = 10, *, allow: Ids | None = None, block: Ids = ()
    ) -> Table:
        """The columns item, rank, similar and score, which is the cosine."""
        state = self._state
        names = None if items is None else id_texts(items, "item")
        lists = state.model.similar_items(self._context, names, state.list_options(top, allow, block))
        return state.table("item", "similar", state.item_ids, lists)

    def predict(self, users: Ids, items: Ids) -> NDArray[np.float32]:
        """The score of each pair."""
        columns = id_column(users, "user"), id_column(items, "item")
        pairs = _core.Interactions.from_columns(
            *columns, np.empty(0, np.float32), np.empty(0), [], _core.NO_VALUES, _core.Reading()
        )
        return self._state.model.predict(self._context, pairs)

    def evaluate(
        self,
        test: Any,
        k: int | Iterable[int] = 10,
        *,
        keep_seen: bool = False,
        allow: Ids | None = None,
        block: Ids = (),
        unknown: Literal["skip", "popular"] = "skip",
        against: "ALS | None" = None,
        per_user: bool = False,
    ) -> dict[str, Any]:
        """What `halfstep evaluate --json` prints. With `per_user`, that key has the columns of the flag's file."""
        figures, users, columns = self._state.model.evaluate(
            self._context,
            self._read(test),
            list(k) if isinstance(k, Iterable) else [k],
            keep_seen,
            None if allow is None else id_texts(allow, "item"),
            id_texts(block, "item"),
            unknown,
            model_of(against),
            per_user,
        )
        result = dict(json.loads(figures))
        if per_user:
            result["per_user"] = {"user": ids_of(users), **columns}
        return result

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        self._state.model.save(folder, overwrite)

    @classmethod
    def load(cls, folder: str | PathLike[str], *, device: Device = "auto", threads: int = 0) -> "ALS":
        """Opens a model folder of any kind."""
        model = _core.Model.load(folder)
        loaded = cls(**model.keywords, device=device, threads=threads)
        loaded._fitted = Fitted(model)
        return loaded

    @property
    def user_ids(self) -> NDArray[Any]:
        """In the order of the factors' rows: int64 if all are integers, and otherwise str."""
        return self._state.user_ids

    @property
    def item_ids(self) -> NDArray[Any]:
        return self._state.item_ids

    @property
    def user_factors(self) -> NDArray[np.float32]:
        """A read-only view, as are the item factors and the biases."""
        return self._state.model.users.factors.reshape(len(self.user_ids), -1)

    @property
    def item_factors(self) -> NDArray[np.float32]:
        return self._state.model.items.factors.reshape(len(self.item_ids), -1)

    @property
    def user_bias(self) -> NDArray[np.float32] | None:
        return bias if len(bias := self._state.model.users.bias) else None

    @property
    def item_bias(self) -> NDArray[np.float32] | None:
        return bias if len(bias := self._state.model.items.bias) else None

    @property
    def mean(self) -> float:
        return self._state.model.mean

    @property
    def history(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self._state.model.history.splitlines()]

    @property
    def _state(self) -> Fitted:
        if self._fitted is None:
            raise ValueError("the model has not been fitted")
        return self._fitted

    @property
    def _context(self) -> _core.Context:
        return context(self.device, self.threads)

    def _adopt(self, result: str, folder: str | PathLike[str]) -> None:
        """Takes the model that a whole job has saved."""
        self._take(_core.Model.load(folder), json.loads(result))

    def _take(self, model: _core.Model, summary: dict[str, Any] | None) -> None:
        self._fitted, self.summary = Fitted(model), summary
        vars(self)["feedback"] = self.feedback or Chosen(model.keywords["feedback"])

    def _begin(self, data: Any, with_times: bool) -> _core.Interactions:
        """Reads the data of a new fit, which chooses the feedback anew if the last one chose it."""
        if isinstance(self.feedback, Chosen):
            self.feedback = None
        return interactions_of(data, _core.Reading.for_training(self, with_times))

    def _read(self, held_out: Any) -> _core.Interactions:
        return interactions_of(held_out, _core.Reading.for_held_out_rows(self))


def keywords_by_stage(stages: Stages) -> dict[str, dict[str, Any]]:
    if isinstance(stages, Mapping):
        return {name: dict(keywords) for name, keywords in stages.items()}
    return {name: {} for name in (stages.split(",") if isinstance(stages, str) else stages)}


def line_reader(callback: Callback | None) -> Callable[[str], object]:
    return lambda line: callback and callback(json.loads(line))


def folder_of(job: "FitKeywords | TuneKeywords") -> str | PathLike[str] | None:
    output = job.get("output")
    if not isinstance(output, str | PathLike | None):
        raise TypeError(f"output must be a path, not {type(output).__name__}")
    return output


def model_of(older: ALS | None) -> _core.Model | None:
    if not isinstance(older, ALS | None):
        raise ValueError(f"an older model must be an ALS, such as ALS.load(folder) gives, not {type(older).__name__}")
    return None if older is None else older._state.model
