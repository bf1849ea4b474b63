"""Non-negative matrix factorization."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._common import Estimator, Floats, as_floats, context, documents, is_sparse
from ._keywords import NmfKeywords


@documents(NmfKeywords)
@dataclass(eq=False, repr=False)
class NMF(NmfKeywords, Estimator):
    """X ~ W H, with scikit-learn's methods. The keywords are the flags of `halfstep nmf`.

    X is an array or a SciPy sparse matrix. float32 is factored in float32, and all else in float64. Fitting sets
    `components_` (H), `objective_`, `n_iter_` and `stopped_by_`.
    """

    def fit_transform(self, X: Any, y: object = None, W: ArrayLike | None = None, H: ArrayLike | None = None) -> Floats:
        """Returns W. `W` and `H` are starting factors, and `y` is ignored."""
        w, self.components_, self.objective_, self.n_iter_, self.stopped_by_ = self._factor(X, W, H, fixed_h=False)
        return w

    def fit(self, X: Any, y: object = None) -> "NMF":
        """As `fit_transform`, but returns the model."""
        self.fit_transform(X)
        return self

    def transform(self, X: Any) -> Floats:
        """The W of new rows, for the fitted H. It warns if `iterations` were too few for `tolerance`."""
        if not hasattr(self, "components_"):
            raise ValueError("the model has not been fitted")
        if np.shape(X)[1:] != self.components_.shape[1:]:
            raise ValueError(f"X has the shape {np.shape(X)}, and needs {self.components_.shape[1]} columns")
        return self._factor(X, None, self.components_, fixed_h=True)[0]

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls it."""
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        inputs = InputTags(sparse=True, positive_only=True)
        return Tags(None, TargetTags(required=False), TransformerTags(), input_tags=inputs)

    def _facts(self) -> dict[str, str]:
        if not hasattr(self, "components_"):
            return {}
        columns = f"{self.components_.shape[1]:,}"
        return {"Columns": columns, "Iterations": str(self.n_iter_), "Objective": f"{self.objective_:.6g}"}

    def _factor(self, x: Any, w: ArrayLike | None, h: ArrayLike | None, fixed_h: bool) -> "_core.NmfResult":
        if is_sparse(x):
            x = x.tocoo().tocsr()
            x.sum_duplicates()
        values = as_floats(x.data, 1) if is_sparse(x) else as_floats(x, 2)
        w, h = (None if start is None else as_floats(start, 2).astype(values.dtype) for start in (w, h))
        device = context(self.device, self.threads)
        if not is_sparse(x):
            return _core.dense_nmf(device, values, self, w, h, fixed_h)
        offsets, indices = x.indptr.astype(np.int64), x.indices.astype(np.int32)
        return _core.sparse_nmf(device, x.shape[1], offsets, indices, values, self, w, h, fixed_h)
