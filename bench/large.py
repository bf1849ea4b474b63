"""More than 2^31 entries, and more than 2^31 factors, against float64. Needs a GPU with 80 GB and 100 GB of RAM."""

from common import Result, Settings, table

REQUESTS = ["large:entries:explicit:32", "large:factors:explicit:128", "large:factors:implicit:128"]
# That of the tests, for mixed precision.
TOLERANCE = 5e-3


def run(settings: Settings) -> tuple[Result, str]:
    results = settings.measure(REQUESTS)
    rows: list[list[object]] = [
        [
            *own["request"].split(":")[2:],
            f"{own['users']:,}",
            f"{own['entries']:,}",
            own["rows_checked"],
            own["worst_error"],
        ]
        for own in results
    ]
    text = table(["Feedback", "Factors", "Users", "Entries", "Rows checked", "Largest error"], rows)
    if not all(own["worst_error"] < TOLERANCE for own in results):
        raise SystemExit(f"{text}an error is above {TOLERANCE}")
    return {"runs": results}, text
