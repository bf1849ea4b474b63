"""One question from Python beside `implicit` (pip install implicit), on one thread and the same factors."""

import statistics
import sys
import time
from collections.abc import Callable

from common import Result, Settings, table

USERS, ITEMS, FACTORS, ENTRIES = 20_000, 190_000, 64, 2_000_000
ROUNDS = 300

Call = Callable[[int], object]


def pairs_of_calls() -> dict[str, tuple[Call, Call]]:
    """Each takes the number of a round, which picks its user or its items."""
    import halfstep
    import numpy as np
    import scipy.sparse
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")
    draw = np.random.default_rng(0)
    users, items = draw.integers(USERS, size=ENTRIES), (ITEMS * draw.random(ENTRIES) ** 2).astype(np.int32)
    seen = scipy.sparse.csr_matrix((np.ones(ENTRIES, np.float32), (users, items)), (USERS, ITEMS))
    ours = halfstep.ALS(FACTORS, feedback="implicit", iterations=3, device="cpu").fit(seen).set_params(threads=1)
    theirs = AlternatingLeastSquares(FACTORS, num_threads=1)
    theirs.user_factors, theirs.item_factors = ours.user_factors.copy(), ours.item_factors.copy()

    blocked = draw.choice(ITEMS, ITEMS // 5, replace=False)
    prepared = ours.filter(allow=np.setdiff1d(np.arange(ITEMS), blocked))
    rows = [seen[user] for user in range(ROUNDS)]
    histories = [items[3 * user : 3 * user + 3] for user in range(ROUNDS)]
    sparse = [scipy.sparse.csr_matrix((np.ones(3, np.float32), own, [0, 3]), (1, ITEMS)) for own in histories]
    return {
        "One user's top 10": (ours.recommend, lambda i: theirs.recommend(i, rows[i])),
        "The same among 80% of the items": (
            lambda i: ours.recommend(i, filter=prepared),
            lambda i: theirs.recommend(i, rows[i], filter_items=blocked),
        ),
        "A history of 3 items": (
            lambda i: ours.recommend(history={"user": [0, 0, 0], "item": histories[i]}),
            lambda i: theirs.recommend(0, sparse[i], recalculate_user=True),
        ),
        "Similar items": (lambda i: ours.similar_items(items[i]), lambda i: theirs.similar_items(items[i])),
    }


def milliseconds_of(call: Call) -> list[float]:
    times = []
    for number in range(ROUNDS):
        start = time.perf_counter()
        call(number)
        times.append(1e3 * (time.perf_counter() - start))
    return times


def run(settings: Settings) -> tuple[Result, str]:
    sys.path.insert(0, str(settings.binaries.parent / "python"))
    results: Result = {}
    for name, calls in pairs_of_calls().items():
        # They take turns, so that both meet the same machine, and by whole passes, so that each has the caches.
        passes = [[milliseconds_of(call) for call in calls] for _ in range(3)]
        ours, theirs = ([one for both in passes for one in both[side]] for side in (0, 1))
        results[name] = {"ms": statistics.median(ours), "implicit_ms": statistics.median(theirs), "most_ms": max(ours)}
    rows: list[list[object]] = [
        [name, f"{own['ms']:.2f}", f"{own['implicit_ms']:.2f}", f"{own['ms'] / own['implicit_ms']:.2f}x"]
        for name, own in results.items()
    ]
    return {"calls": results}, table(["Call", "ms", "`implicit`", "Ratio"], rows)
