"""Our sparse products beside cuSPARSE's, and the CPU's dense one beside NumPy's OpenBLAS. Needs a GPU."""

import statistics
import timeit

from common import Result, Settings, table

SPARSE = ["netflix:users", "netflix:items", "longtail:users", "longtail:items"]
DENSE = [(100_000, 64, 64), (64, 100_000, 64), (1024, 1024, 1024)]


def openblas_ms(rows: int, depth: int, columns: int) -> float:
    import numpy as np
    from threadpoolctl import threadpool_limits

    draw = np.random.default_rng(0)
    a, b, c = (draw.standard_normal(shape, np.float32) for shape in [(rows, depth), (depth, columns), (rows, columns)])
    with threadpool_limits(1):
        return 1e3 * statistics.median(timeit.repeat(lambda: np.matmul(a, b, out=c), number=1, repeat=5))


def run(settings: Settings) -> tuple[Result, str]:
    sparse = settings.measure([f"sparse:{matrix}:64" for matrix in SPARSE])
    dense = settings.measure(["dense:{}:{}:{}".format(*shape) for shape in DENSE])
    dense = [own | {"openblas_ms": openblas_ms(*shape)} for own, shape in zip(dense, DENSE, strict=True)]
    keys = "spmm_ms", "steady_ms", "fastest_ms", "sddmm_ms", "their_sddmm_ms"
    header = ["Shape", "Rows", "Our SpMM", "cuSPARSE, same bytes", "cuSPARSE, fastest", "Our SDDMM", "cuSPARSE"]
    text = table(
        header,
        [[*name.split(":"), *(f"{own[key]:.1f}" for key in keys)] for name, own in zip(SPARSE, sparse, strict=True)],
    )
    rows: list[list[object]] = [
        [" x ".join(f"{size:,}" for size in shape), f"{own['ms']:.1f}", f"{own['openblas_ms']:.1f}"]
        for shape, own in zip(DENSE, dense, strict=True)
    ]
    return {"sparse": sparse, "dense": dense}, text + "\n" + table(["Rows x depth x columns", "Ours", "OpenBLAS"], rows)
