"""The CPU back end beside `implicit` (pip install implicit), on the user,item CSV of --cpu-data."""

import json
import os
import statistics
import tempfile
from pathlib import Path

from common import Result, Settings, output_of, table


def seconds_of_implicit(data: Path, threads: int) -> float:
    import implicit
    import numpy as np
    import scipy.sparse
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # as `implicit` asks
    users, items = np.loadtxt(data, np.int32, delimiter=",", skiprows=1, usecols=(0, 1)).T
    matrix = scipy.sparse.csr_matrix((np.ones(len(users), np.float32), (users, items)))
    seconds: list[float] = []
    model = implicit.als.AlternatingLeastSquares(64, alpha=27, iterations=10, use_gpu=False, num_threads=threads)
    model.fit(matrix, show_progress=False, callback=lambda _iteration, elapsed, _loss: seconds.append(elapsed))
    return statistics.median(seconds)


def run(settings: Settings) -> tuple[Result, str]:
    if not (data := settings.cpu_data):
        raise SystemExit("the cpu part needs --cpu-data")
    threads = len(os.sched_getaffinity(0))
    seconds = {"implicit (3 CG steps)": seconds_of_implicit(data, threads)}
    for steps in (3, 6):
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--output", folder, "--device", "cpu", "--threads", threads, "--cg-steps", steps, "--json"]
            result = json.loads(output_of(settings.program, "train", data, *flags, "--quiet"))
            seconds[f"halfstep ({steps} CG steps)"] = result["seconds_per_iteration"]
    peer = next(iter(seconds.values()))
    rows: list[list[object]] = [[name, f"{own * 1e3:.0f}", f"{own / peer:.2f}x"] for name, own in seconds.items()]
    return {"threads": threads, "seconds": seconds}, table([f"64 factors, {threads} threads", "ms", "Ratio"], rows)
