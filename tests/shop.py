"""A small shop's log of events, and its preparation written out plainly in pandas."""

import numpy as np
import pandas as pd

WEIGHTS = {"view": 1, "cart": 3, "purchase": 10}
WEIGHTS_FLAG = ["--event-weights", "view=1,cart=3,purchase=10"]
SHELF = 40


def shop_log(users=600, shelves=15, seed=0):
    """Thirteen weeks. Each shopper keeps to one shelf and comes back to its favourites, and a bot looks at all."""
    random = np.random.default_rng(seed)
    shopper = np.repeat(np.arange(users), random.geometric(0.08, users))
    item = shopper % shelves * SHELF + random.geometric(0.12, len(shopper)) % SHELF
    shopper = np.append(shopper, np.full(shelves * SHELF, users))
    item = np.append(item, np.arange(shelves * SHELF))
    seconds = random.integers(0, 91 * 86400, len(item))
    log = {
        "timestamp": pd.to_datetime(seconds, unit="s", origin="2026-09-01", utc=True),
        "user_id": [f"u-{number * 2654435761 % 2**32:08x}" for number in shopper.tolist()],
        "sku": [f"SKU-{number:05}" for number in item],
        "event_type": random.choice(list(WEIGHTS), len(item), p=[0.8, 0.13, 0.07]),
        "price": (item * 0.37 + 4.99).round(2),
    }
    return pd.DataFrame(log).sort_values("timestamp", ignore_index=True, kind="stable")


def write_log(log, path):
    log.to_csv(path, index=False, date_format="%Y-%m-%dT%H:%M:%SZ")


def prepared(log, since=None, until=None, event_weights=None, half_life=None, decay_from=None, **counts):
    """The rows that are left, as user, item and count."""
    if since:
        log = log[log.timestamp >= pd.Timestamp(since, tz="UTC")]
    if until:
        log = log[log.timestamp < pd.Timestamp(until, tz="UTC")]
    log = log.assign(count=log.event_type.map(event_weights).astype(float) if event_weights else 1.0)
    log = log[log["count"] != 0]
    if half_life:
        latest = log.groupby("user_id").timestamp.transform("max") if decay_from == "user" else log.timestamp.max()
        log = log.assign(count=log["count"] * np.exp2(-((latest - log.timestamp) / pd.Timedelta(half_life.upper()))))

    def items_of_user(rows):
        return rows.groupby("user_id").sku.transform("nunique")

    log = log[items_of_user(log) <= counts.get("max_user_entries", np.inf)]
    while True:
        light = items_of_user(log) < counts.get("min_user_entries", 0)
        light |= log.groupby("sku").user_id.transform("nunique") < counts.get("min_item_entries", 0)
        if not light.any():
            return pd.DataFrame({"user": log.user_id, "item": log.sku, "count": log["count"].astype(np.float32)})
        log = log[~light]


def flags_of(steps):
    texts = {
        key: ",".join(f"{kind}={weight}" for kind, weight in value.items()) if isinstance(value, dict) else value
        for key, value in steps.items()
    }
    return [word for key, text in texts.items() for word in ("--" + key.replace("_", "-"), text)]


ALL_STEPS = {
    "since": "2026-09-08",
    "until": "2026-11-25T12:00:00",
    "event_weights": WEIGHTS | {"cart": 0},
    "half_life": "30d",
    "max_user_entries": 100,
    "min_user_entries": 4,
    "min_item_entries": 3,
}
