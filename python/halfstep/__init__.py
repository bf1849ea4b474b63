"""Matrix-factorization recommenders on a GPU or on CPUs."""

from ._als import ALS
from ._core import Rejected
from ._core import version as __version__
from ._nmf import NMF
from ._polar import polar
from ._questions import Filter
from ._recommender import Recommender
from ._split import split

__all__ = ["ALS", "NMF", "Filter", "Recommender", "Rejected", "__version__", "polar", "split"]
