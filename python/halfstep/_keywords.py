"""The keywords of the models. .ci/generate.py writes this file from the library's tables of options."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, timedelta
from os import PathLike
from typing import Literal, TypedDict


@dataclass(eq=False, repr=False)
class AlsKeywords:
    """Keywords:

    factors=64: Factors of each user and item
    feedback=None: Predict ratings (explicit) or rank items (implicit); by default as the values suggest
    iterations=10: Passes over the users and the items
    regularization=None: By default 0.08 times the rating scale for explicit feedback, and 0.05 for implicit
    rating_scale=None: The size of one star of five in explicit ratings; by default from the data, or 1 if
        regularization is given
    ridge='weighted': What a row's regularization is multiplied by
    confidence='log': How an implicit value becomes a weight
    alpha=None: The scale of those weights; by default from the data's density
    user_power=0.0: Divide an implicit weight by its user's number of entries to this power
    item_power=0.0: The same for its item's
    popularity_power=0.0: Multiply the scores of an implicit model by their item's number of entries to this power
    no_bias=False: Leave the mean and the biases out of an explicit model
    nonnegative=False: Keep every factor at 0 or above
    feature_regularization=10.0: The ridge of the fit from features to factors
    duplicates=None: Repeated pairs; by default mean if explicit and sum if implicit
    seed=0: Of the starting factors
    solver='cg': Conjugate gradients, or Cholesky in float64
    cg_steps=6: The most CG steps for a row
    cg_tolerance=0.0001: CG stops at this residual, relative to the right side
    sweeps=3: The most sweeps of coordinate descent for a non-negative row
    precision='mixed': On a GPU, mixed gathers 16-bit factors; sums and solves are float32 either way
    user_column=None: The users' column, by name or by number from 1
    item_column=None: The items' column
    value_column=None: The column of ratings or counts, or none
    time_column=None: The column of times, or none
    layout=None: A row for each pair; a user and then their items; or a row a user and a column an item
    date_order=None: Of dates such as 01/02/2024; found from the file by default
    separator=None: One character, ::, tab or space; found from the file by default
    header=None: The first row names the columns
    decimal_comma=None: Values are written as 3,5
    skip_bad_rows=False: Leave out rows that cannot be read, and count them
    since=None: Keep events from this ISO date or time on, or from this number in the times' unit
    until=None: Keep events before this
    event_column=None: The column that holds each event's kind
    event_weights=None: The value of each kind, as in view=1,cart=3,purchase=10; 0 drops it
    half_life=None: Halve a value for each such span of its age, as in 30d
    decay_from='latest': Age counts from the latest event of all, or of its user
    max_user_entries=0: Drop users with more distinct items, such as bots; 0 for no limit
    min_user_entries=0: Drop users with fewer distinct items
    min_item_entries=0: Drop items with fewer distinct users
    device='auto': Where to run. auto takes a GPU if every rank has one
    threads=0: CPU threads of a rank; 0 takes its share of the cores
    """

    factors: int = 64
    _: KW_ONLY
    feedback: Literal["explicit", "implicit"] | None = None
    iterations: int = 10
    regularization: float | None = None
    rating_scale: float | None = None
    ridge: Literal["weighted", "count", "total", "plain"] = "weighted"
    confidence: Literal["log", "linear", "binary", "raw"] = "log"
    alpha: float | None = None
    user_power: float = 0
    item_power: float = 0
    popularity_power: float = 0
    no_bias: bool = False
    nonnegative: bool = False
    feature_regularization: float = 10
    duplicates: Literal["sum", "mean", "max", "error"] | None = None
    seed: int = 0
    solver: Literal["cg", "exact"] = "cg"
    cg_steps: int = 6
    cg_tolerance: float = 0.0001
    sweeps: int = 3
    precision: Literal["mixed", "fp32"] = "mixed"
    user_column: str | int | None = None
    item_column: str | int | None = None
    value_column: str | int | None = None
    time_column: str | int | None = None
    layout: Literal["rows", "adjacency", "wide"] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    separator: str | int | None = None
    header: bool | None = None
    decimal_comma: bool | None = None
    skip_bad_rows: bool = False
    since: str | float | date | None = None
    until: str | float | date | None = None
    event_column: str | int | None = None
    event_weights: str | dict[str, float] | dict[int, float] | None = None
    half_life: str | float | timedelta | None = None
    decay_from: Literal["latest", "user"] = "latest"
    max_user_entries: int = 0
    min_user_entries: int = 0
    min_item_entries: int = 0
    device: Literal["auto", "cuda", "cpu"] = "auto"
    threads: int = 0


@dataclass(eq=False, repr=False)
class NmfKeywords:
    """Keywords:

    factors=64: Columns of W, and rows of H
    beta=2.0: Of the divergence: 2 is Euclidean, 1 Kullback-Leibler and 0 Itakura-Saito
    solver='mu': Multiplicative updates, or coordinate descent for beta 2
    start='random': Where the factors start
    absent='zero': What a cell without an entry is
    floor=0.0: The least value of a factor
    l1=0.0: The penalty on the factors' sum, which makes them sparse
    l2=0.0: The penalty on half the sum of their squares
    iterations=200: The most iterations
    tolerance=1e-05: Stop when the objective changes by less than this share
    factor_tolerance=0.0: Stop when W and H both change by less than this share
    seconds=0.0: Stop after this long; 0 for no limit
    seed=0: Of the starting factors
    precision='mixed': On a GPU, mixed makes passes over all cells of float32 in TF32
    device='auto': Where to run. auto takes a GPU if every rank has one
    threads=0: CPU threads of a rank; 0 takes its share of the cores
    """

    factors: int = 64
    _: KW_ONLY
    beta: float = 2
    solver: Literal["mu", "hals"] = "mu"
    start: Literal["random", "nndsvd"] = "random"
    absent: Literal["zero", "missing"] = "zero"
    floor: float = 0
    l1: float = 0
    l2: float = 0
    iterations: int = 200
    tolerance: float = 1e-05
    factor_tolerance: float = 0
    seconds: float = 0
    seed: int = 0
    precision: Literal["mixed", "fp32"] = "mixed"
    device: Literal["auto", "cuda", "cpu"] = "auto"
    threads: int = 0


class ReadKeywords(TypedDict, total=False):
    """Keywords:

    user_column=None: The users' column, by name or by number from 1
    item_column=None: The items' column
    value_column=None: The column of ratings or counts, or none
    time_column=None: The column of times, or none
    layout=None: A row for each pair; a user and then their items; or a row a user and a column an item
    date_order=None: Of dates such as 01/02/2024; found from the file by default
    separator=None: One character, ::, tab or space; found from the file by default
    header=None: The first row names the columns
    decimal_comma=None: Values are written as 3,5
    skip_bad_rows=False: Leave out rows that cannot be read, and count them
    since=None: Keep events from this ISO date or time on, or from this number in the times' unit
    until=None: Keep events before this
    event_column=None: The column that holds each event's kind
    event_weights=None: The value of each kind, as in view=1,cart=3,purchase=10; 0 drops it
    half_life=None: Halve a value for each such span of its age, as in 30d
    decay_from='latest': Age counts from the latest event of all, or of its user
    max_user_entries=0: Drop users with more distinct items, such as bots; 0 for no limit
    min_user_entries=0: Drop users with fewer distinct items
    min_item_entries=0: Drop items with fewer distinct users
    """

    user_column: str | int | None
    item_column: str | int | None
    value_column: str | int | None
    time_column: str | int | None
    layout: Literal["rows", "adjacency", "wide"] | None
    date_order: Literal["day-first", "month-first"] | None
    separator: str | int | None
    header: bool | None
    decimal_comma: bool | None
    skip_bad_rows: bool
    since: str | float | date | None
    until: str | float | date | None
    event_column: str | int | None
    event_weights: str | dict[str, float] | dict[int, float] | None
    half_life: str | float | timedelta | None
    decay_from: Literal["latest", "user"]
    max_user_entries: int
    min_user_entries: int
    min_item_entries: int


class FitKeywords(TypedDict, total=False):
    """Keywords:

    must_beat=None: baseline, or a model folder; repeat it for more. A new model that is worse is not saved
    margin=0.0: The share by which the new model may be worse
    least_data=0.0: The share of each older model's entries that the new one must have
    output=None: The model folder to write
    overwrite=False: Replace a model, and checkpoints, that are already there
    keep_previous=False: Keep a model that is replaced, as OUTPUT.previous
    checkpoint_every=0: Save a checkpoint after each N iterations; 0 for only when signalled
    checkpoint_dir=None: Where checkpoints go; by default OUTPUT.checkpoints
    resume=False: Continue from the newest checkpoint, if there is one
    log=None: A file to which each note, warning, phase, iteration and outcome adds a line of JSON
    """

    must_beat: str | PathLike[str] | Sequence[str | PathLike[str]] | None
    margin: float
    least_data: float
    output: str | PathLike[str] | None
    overwrite: bool
    keep_previous: bool
    checkpoint_every: int
    checkpoint_dir: str | PathLike[str] | None
    resume: bool
    log: str | PathLike[str] | None


class TuneKeywords(TypedDict, total=False):
    """Keywords:

    must_beat=None: baseline, or a model folder; repeat it for more. A new model that is worse is not saved
    margin=0.0: The share by which the new model may be worse
    least_data=0.0: The share of each older model's entries that the new one must have
    output=None: The model folder to write
    overwrite=False: Replace a model, and checkpoints, that are already there
    keep_previous=False: Keep a model that is replaced, as OUTPUT.previous
    trials=20: The most models to try; the first has the options given
    max_factors=256: The most factors to try
    validation_fraction=0.2: The share of pairs that trials are scored on
    validation_last=None: Score the trials on the data's last span instead, such as 7d
    k=10: The length of the ranked lists in validation
    keep_seen=False: In validation, also list items that a user was trained on
    log=None: A file to which each note, warning, phase, iteration and outcome adds a line of JSON
    """

    must_beat: str | PathLike[str] | Sequence[str | PathLike[str]] | None
    margin: float
    least_data: float
    output: str | PathLike[str] | None
    overwrite: bool
    keep_previous: bool
    trials: int
    max_factors: int
    validation_fraction: float
    validation_last: str | float | timedelta | None
    k: int
    keep_seen: bool
    log: str | PathLike[str] | None
