"""Every user's top 10 and top 100 of a million items, as whole commands. Needs a GPU with 10 GB."""

import statistics
import tempfile
import timeit
from pathlib import Path

from common import Result, Settings, output_of, table
from jobs import data_of

TOPS = [10, 100]


def seconds_for_lists(settings: Settings, model: Path, top: int) -> float:
    """At its median of three, with the model in the page cache."""
    flags = ["--top", top, "--output", model.with_name("lists.parquet"), "--device", "cuda", "--quiet"]
    runs = timeit.repeat(lambda: output_of(settings.program, "recommend", model, *flags), number=1, repeat=3)
    return statistics.median(runs)


def run(settings: Settings) -> tuple[Result, str]:
    with tempfile.TemporaryDirectory() as temporary:
        data, model = data_of(settings, "catalogue", settings.job_data or Path(temporary)), Path(temporary, "model")
        output_of(settings.program, "train", data, "--output", model, "--factors", 128, "--device", "cuda", "--quiet")
        seconds = {top: seconds_for_lists(settings, model, top) for top in TOPS}
    (alike,) = settings.measure(["alike:1000000:1150000:128"])
    rows: list[list[object]] = [[f"catalogue, top {top} to Parquet", f"**{seconds[top]:.1f}**"] for top in TOPS]
    rows.append(["Random factors of one norm, top 10 in memory", f"**{alike['ms'] / 1e3:.1f}**"])
    return {"seconds": seconds, "alike": alike}, table(["Work", "Seconds"], rows)
