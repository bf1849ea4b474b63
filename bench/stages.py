"""NMF and the polar decomposition, beside scikit-learn and SciPy on the CPU (pip install scikit-learn)."""

import time
import warnings
from collections.abc import Callable
from functools import partial

from common import Result, Settings, table

SIZE = 16384
POLAR_SIZE = 4096
# cuNMF's milliseconds for each beta, and cuPolar's, on an H200.
DENSE = {2: 3.45, 1: 8.92, 0: 10.86, 1.5: 12.63}
POLAR = {"float": 115, "double": 148}


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_seconds() -> dict[str, float]:
    import numpy as np
    import scipy.linalg
    from sklearn.decomposition import _nmf

    warnings.simplefilter("ignore")
    draw = np.random.default_rng(0)
    x, w, h = (1 - draw.random(shape, np.float32) for shape in [(SIZE, SIZE), (SIZE, 64), (64, SIZE)])

    # The two updates alone: its public calls also check X and take the divergence, which cost more than an iteration.
    def iterate(beta: float) -> None:
        _nmf._multiplicative_update_w(x, w.copy(), h, beta, 0, 0, 1)
        _nmf._multiplicative_update_h(x, w, h.copy(), beta, 0, 0, 1)

    seconds = {str(beta): seconds_of(partial(iterate, beta)) for beta in DENSE}
    square = x[:POLAR_SIZE, :POLAR_SIZE]
    return seconds | {kind: seconds_of(partial(scipy.linalg.polar, square.astype(kind[0]))) for kind in POLAR}


def run(settings: Settings) -> tuple[Result, str]:
    dense = settings.measure([f"nmf:{SIZE}:{beta}:64" for beta in DENSE])
    sparse = settings.measure([f"nmf:netflix:{beta}:64" for beta in (2, 1)])
    polar = settings.measure([f"polar:{POLAR_SIZE}:{kind}" for kind in POLAR])
    cpu = cpu_seconds()

    def cells(own: Result) -> list[object]:
        return [own["request"].split(":")[2], f"**{own['ms']:.3g}**"]

    nmf_rows: list[list[object]] = [
        [
            f"dense, {SIZE} x {SIZE}",
            *cells(own),
            DENSE[beta],
            f"{cpu[str(beta)] * 1e3:.0f}",
            f"{own['peak_bytes'] / 1e9:.2f}",
        ]
        for beta, own in zip(DENSE, dense, strict=True)
    ]
    nmf_rows += [["netflix", *cells(own), "", "", f"{own['peak_bytes'] / 1e9:.2f}"] for own in sparse]
    polar_rows = [
        [*cells(own), POLAR[kind], f"{cpu[kind] * 1e3:.0f}", own["iterations"], own["residual"], own["orthogonality"]]
        for kind, own in zip(POLAR, polar, strict=True)
    ]
    text = table(["NMF, 64 factors", "Beta", "ms", "cuNMF", "scikit-learn", "GB"], nmf_rows)
    header = [f"Polar, {POLAR_SIZE} x {POLAR_SIZE}", "ms", "cuPolar", "SciPy", "Steps", "Residual", "Orthogonality"]
    text += "\n" + table(header, polar_rows)
    return {"dense": dense, "sparse": sparse, "polar": polar, "cpu_seconds": cpu}, text
