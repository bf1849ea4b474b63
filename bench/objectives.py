"""An iteration with item features and with non-negative factors, beside a plain one. Needs a GPU."""

from common import Result, Settings, table

JOBS = {
    "netflix:biases:64": ["genres", "nonnegative"],
    "netflix:implicit:64": ["genres", "nonnegative"],
    "netflix:implicit:128": ["nonnegative"],
    "longtail:implicit:64": ["tags"],
}


def run(settings: Settings) -> tuple[Result, str]:
    results = settings.measure([f"objective:{job}:{kind}" for job, kinds in JOBS.items() for kind in ["plain", *kinds]])
    rows: list[list[object]] = []
    for result in results:
        *job, kind = result["request"].split(":")[1:]
        if kind == "plain":
            plain = result["ms"]
            continue
        what = f"{result['features']:,} item features" if result["features"] else "`--nonnegative`"
        rows.append([*job, what, f"**{result['ms']:.1f}**", f"{plain:.1f}", f"{result['ms'] / plain:.2f}x"])
    return {"objectives": results}, table(["Shape", "Feedback", "Factors", "With", "ms", "Without", "Ratio"], rows)
