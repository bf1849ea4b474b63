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
from ._common import Device, Estimator, context, documents, path_of
from ._data import Ids, interactions_of, item_texts, source_of
from ._features import attach
from ._keywords import AlsKeywords, FitKeywords, TuneKeywords
from ._messages import wrong_type
from ._questions import Opened, Questions

if TYPE_CHECKING:
    from typing_extensions import Unpack

Callback = Callable[[dict[str, Any]], object]
Stages = str | Iterable[str] | Mapping[str, Mapping[str, Any]] | None
TUNED = (
    "factors",
    "regularization",
    "rating_scale",
    "alpha",
    "user_power",
    "item_power",
    "popularity_power",
    "feature_regularization",
)


class Chosen(str):
    """A keyword that was left to the data, as the last fit chose it."""

    __slots__ = ()


class Fitted:
    """A model of the core, and its recommender for the device and threads that were last asked for."""

    def __init__(self, model: _core.Model) -> None:
        self.model = model
        self.latest: tuple[object, Opened] | None = None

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

    def opened_for(self, keywords: AlsKeywords) -> Opened:
        latest, wanted = self.latest, (keywords.device, keywords.threads)
        if latest is None or latest[0] != wanted:
            latest = self.latest = wanted, Opened(_core.Recommender.of(self.model, context(*wanted)))
        return latest[1]


@documents(AlsKeywords)
@dataclass(eq=False, repr=False)
class ALS(AlsKeywords, Estimator, Questions):
    """A recommender. The keywords are the flags of `halfstep train`, and None leaves the choice to the data.
    After a fit, `feedback` says what was chosen, and the next fit chooses anew. After `tune` or a fit with an
    `output`, `summary` has what --json prints.

    Data is a SciPy sparse matrix or array of users x items, whose ids are its row and column numbers; a table of
    pandas, polars or anything with the Arrow C stream interface; a dict of columns; or the paths of files. Bad input
    raises ValueError, an argument of the wrong type TypeError, and an id that the model lacks KeyError.
    """

    summary: dict[str, Any] | None = field(default=None, init=False, repr=False)
    _fitted: Fitted | None = field(default=None, init=False, repr=False)

    @documents(FitKeywords)
    def fit(
        self,
        data: Any,
        *,
        item_features: Any = None,
        user_features: Any = None,
        feature_columns: str | Iterable[str] = (),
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

        Features are a table with a column of ids, or its path, or for a matrix an array with a row for each id.

        With `output` it runs the whole job of `halfstep train`: it saves the model and its report there, runs the
        `stages`, and sets `summary` to what --json prints. `stages` lists their names, or maps each to its keywords.
        A model that fails `must_beat` raises halfstep.Rejected, and a job that is asked to stop RuntimeError.
        """
        staged = keywords_by_stage(stages)
        if unknown := job.keys() - FitKeywords.__annotations__.keys():
            raise TypeError(f"fit() got an unexpected keyword argument '{min(unknown)}'")
        output = folder_of(job)
        if output is None and (staged or any(job.values())):
            raise ValueError("stages, checkpoints, resume, overwrite, must_beat and log need an output")
        hear = line_reader(callback)
        rows = self._begin(data, "sequence" in staged)
        attach(rows, self, user_features, item_features, feature_columns)
        held_out = None if validation is None else self._read(validation)
        guidance = _core.guidance(held_out, k, patience, model_of(warm_start), model_of(align_to), keep_seen)
        if output is None:
            rows = rows.read() if isinstance(rows, _core.Source) else rows
            self._take(_core.fit(self._context, rows, self, guidance, hear), None)
        else:
            self._adopt(_core.run_training(self._context, rows, self, guidance, staged, job, hear), output)
        return self

    @documents(TuneKeywords)
    def tune(
        self,
        data: Any,
        *,
        item_features: Any = None,
        user_features: Any = None,
        feature_columns: str | Iterable[str] = (),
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
            attach(rows, self, user_features, item_features, feature_columns)
            guidance = _core.guidance(None if validation is None else self._read(validation), 0, 0, None, None, False)
            self._adopt(
                _core.run_tuning(self._context, rows, self, guidance, staged, job, line_reader(callback)), output
            )
        best = self._state.model.keywords
        vars(self).update({key: best[key] for key in TUNED})
        return self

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
        """What `halfstep evaluate --json` prints. With `per_user`, that key has the columns of the flag's file.

        `k` may be a list, and `against` is another ALS.
        """
        figures, users, columns = self._state.model.evaluate(
            self._context,
            self._read(test),
            list(k) if isinstance(k, Iterable) else [k],
            keep_seen,
            None if allow is None else item_texts("allow", allow),
            item_texts("block", block),
            unknown,
            model_of(against),
            per_user,
        )
        result = dict(json.loads(figures))
        if per_user:
            result["per_user"] = {"user": users, **columns}
        return result

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the model folder that the program reads."""
        self._state.model.save(path_of("folder", folder), overwrite)

    @classmethod
    def load(cls, folder: str | PathLike[str], *, device: Device = "auto", threads: int = 0) -> "ALS":
        """A new ALS from a model folder of any kind, read and checked whole. A Recommender reads only what it uses."""
        model = _core.Model.load(path_of("folder", folder))
        loaded = cls(**model.keywords, device=device, threads=threads)
        loaded._fitted = Fitted(model)
        return loaded

    def export(self, output: str | PathLike[str], format: Literal["implicit", "parquet", "spark"]) -> None:
        """Writes the factors as `halfstep export` does."""
        _core.export(self._state.model, path_of("output", output), format)

    def extend(self, data: Any = None, *, item_features: Any = None, user_features: Any = None) -> "ALS":
        """A new model that also has the ids of `data` and of the features, each solved against the rest, which stay."""
        rows = self._history(data, self._opened, user_features, item_features)
        return self._with(self._state.model.extend(self._context, rows))

    def align(self, to: "ALS") -> "ALS":
        """A new model with the same scores, whose factors are rotated onto those of `to`, another ALS."""
        if (older := model_of(to)) is None:
            raise wrong_type("to", "an ALS", to)
        return self._with(self._state.model.align(self._context, older))

    def sequence(self, events: Any, **keywords: Any) -> "ALS":
        """A next-item model on top of this one's item factors. The keywords are the flags of `halfstep sequence`."""
        rows = interactions_of(events, _core.Reading.for_training(self, not keywords.get("file_order")))
        return self._with(self._state.model.sequence(self._context, rows, keywords))

    @property
    def user_factors(self) -> NDArray[np.float32]:
        """A read-only array, with a row for each of `user_ids`."""
        return factors_of(self._state.model.users)

    @property
    def item_factors(self) -> NDArray[np.float32]:
        """A read-only array, with a row for each of `item_ids`."""
        return factors_of(self._state.model.items)

    @property
    def user_bias(self) -> NDArray[np.float32] | None:
        """A read-only array, or None if the model has no biases."""
        return bias if len(bias := self._state.model.users.bias) else None

    @property
    def item_bias(self) -> NDArray[np.float32] | None:
        """A read-only array, or None if the model has no biases."""
        return bias if len(bias := self._state.model.items.bias) else None

    @property
    def mean(self) -> float:
        """What is added to every score: the mean rating if the model has biases, and otherwise 0."""
        return self._state.model.mean

    @property
    def history(self) -> list[dict[str, Any]]:
        """A dict for each iteration, with its loss and any validation metrics."""
        return [json.loads(line) for line in self._state.model.history.splitlines()]

    @property
    def _state(self) -> Fitted:
        if self._fitted is None:
            raise ValueError("the model has not been fitted")
        return self._fitted

    @property
    def _opened(self) -> Opened:
        return self._state.opened_for(self)

    def _facts(self) -> dict[str, str]:
        if self._fitted is None:
            return {}
        history = self.history
        return self._opened.facts() | ({"Loss": f"{history[-1]['loss']:.6g}"} if history else {})

    def _with(self, model: _core.Model) -> "ALS":
        """Another with these keywords."""
        other = type(self)(**self.get_params())
        other._take(model, None)
        return other

    @property
    def _context(self) -> _core.Context:
        return context(self.device, self.threads)

    def _adopt(self, result: str, folder: str | PathLike[str]) -> None:
        """Takes the model that a whole job has saved."""
        self._take(_core.Model.load(folder), json.loads(result))

    def _take(self, model: _core.Model, summary: dict[str, Any] | None) -> None:
        self._fitted, self.summary = Fitted(model), summary
        vars(self)["feedback"] = self.feedback or Chosen(model.keywords["feedback"])

    def _begin(self, data: Any, with_times: bool) -> _core.Interactions | _core.Source:
        """Reads the data of a new fit, which chooses the feedback anew if the last one chose it."""
        if isinstance(self.feedback, Chosen):
            self.feedback = None
        return source_of(data, _core.Reading.for_training(self, with_times))

    def _read(self, held_out: Any) -> _core.Interactions:
        return interactions_of(held_out, _core.Reading.for_held_out_rows(self), "the held-out data")


def factors_of(side: _core.Side) -> NDArray[np.float32]:
    return side.factors.reshape(side.size, -1)


def keywords_by_stage(stages: Stages) -> dict[str, dict[str, Any]]:
    if stages is None:
        return {}
    if not isinstance(stages, Iterable):
        raise wrong_type("stages", "names, or a dict of each one's keywords", stages)
    if isinstance(stages, Mapping):
        return {name: dict(keywords) for name, keywords in stages.items()}
    return {name: {} for name in (stages.split(",") if isinstance(stages, str) else stages)}


def line_reader(callback: Callback | None) -> Callable[[str], object]:
    if callback is not None and not callable(callback):
        raise wrong_type("callback", "callable", callback)
    return lambda line: callback and callback(json.loads(line))


def folder_of(job: "FitKeywords | TuneKeywords") -> str | PathLike[str] | None:
    output = job.get("output")
    return None if output is None else path_of("output", output)


def model_of(older: ALS | None) -> _core.Model | None:
    if not isinstance(older, ALS | None):
        raise wrong_type("an older model", "an ALS, such as ALS.load(folder) gives", older)
    return None if older is None else older._state.model
