#!/usr/bin/env python3
"""Runs parts of the benchmark, and writes each one's results as JSON and as a table of docs/performance.md."""

import argparse
import json
import os
from pathlib import Path

import als
import cpu
import host_memory
import jobs
import large
import lists
import objectives
import placement
import preparation
import products
import projection
import queries
import scaling
import sequence
import stages
from common import Settings

PARTS = {
    part.__name__: part
    for part in (
        als,
        objectives,
        products,
        jobs,
        lists,
        preparation,
        placement,
        cpu,
        queries,
        scaling,
        projection,
        host_memory,
        large,
        stages,
        sequence,
    )
}


def main() -> None:
    parts = "".join(f"\n  {name:12}{(part.__doc__ or '').splitlines()[0]}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="parts:" + parts, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=list(PARTS), metavar="PART")
    parser.add_argument("--cpu-data", type=Path, help="the CSV of the cpu part and of one als row, such as Gowalla's")
    parser.add_argument("--share-gpu", action="store_true", help="try the real scaling runs on two ranks of one GPU")
    parser.add_argument("--job-data", type=Path, help="keep the files of the jobs part here, and reuse any found")
    parser.add_argument("--job-shapes", nargs="+", default=["uuid", "billion"], help="those of the jobs part")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build/bin")
    parser.add_argument("--output", type=Path, default=Path("build/bench-results"))
    options = parser.parse_args()

    settings = Settings(options.bin, options.cpu_data, options.share_gpu, options.job_data, options.job_shapes)
    machine = f"{', '.join(settings.gpus()) or 'no GPU'}; {os.cpu_count()} cores"
    options.output.mkdir(parents=True, exist_ok=True)
    for name in options.parts:
        result, text = PARTS[name].run(settings)
        (options.output / f"{name}.json").write_text(json.dumps({"machine": machine, **result}, indent=2))
        (options.output / f"{name}.md").write_text(f"{machine}\n\n{text}")
        print(f"## {name}: {machine}\n\n{text}", flush=True)


if __name__ == "__main__":
    main()
