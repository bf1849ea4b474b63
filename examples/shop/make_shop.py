#!/usr/bin/env python3
"""Writes the tutorial's made-up shop into the working directory: events.csv and catalogue.csv.

Each shopper keeps to a few categories and is partial to one brand. Some items come out while the log runs, some
come out after it, and three crawlers look at everything.
"""

import csv
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

SHOPPERS = 8000
CRAWLERS = 3
DAYS = 91
OPENING = datetime(2026, 9, 1)
CATEGORIES = "audio baking bikes books camping cats chess coffee dogs garden kites paints shoes tea tools yoga"
BRANDS = ["Alder", "Birch", "Cedar", "Elm", "Larch"]
ITEMS_IN_A_CATEGORY = 100


class Item(NamedTuple):
    sku: str
    category: str
    brand: str
    price: float
    appeal: float
    first_day: float


class Event(NamedTuple):
    day: float
    user: str
    sku: str
    kind: str


def shelf_of(category: str, random: Random) -> list[Item]:
    return [
        Item(
            sku=f"{category}-{number:03}",
            category=category,
            brand=random.choice(BRANDS),
            price=round(random.lognormvariate(3, 0.6), 2),
            appeal=random.lognormvariate(0, 1),
            first_day=max(0, random.uniform(-3, 1.2) * DAYS),
        )
        for number in range(ITEMS_IN_A_CATEGORY)
    ]


def visits_of(user: str, shelves: list[list[Item]], random: Random) -> Iterator[Event]:
    favourites, brand = random.sample(shelves, 2), random.choice(BRANDS)
    for _ in range(1 + int(random.expovariate(0.2))):
        day = random.uniform(0, DAYS - 0.01)
        on_sale = [item for item in random.choice(favourites) if item.first_day <= day]
        weights = [item.appeal * (8 if item.brand == brand else 1) for item in on_sale]
        for item in random.choices(on_sale, weights, k=random.randint(1, 5)):
            for kind, goes_on in (("view", 0.15), ("cart", 0.5), ("purchase", 0)):
                day += random.uniform(0, 0.0005)
                yield Event(day, user, item.sku, kind)
                if random.random() >= goes_on:
                    break


def main() -> None:
    random = Random(0)
    shelves = [shelf_of(category, random) for category in CATEGORIES.split()]
    items = [item for shelf in shelves for item in shelf]
    events = [event for user in range(SHOPPERS) for event in visits_of(f"u{user:04}", shelves, random)]
    for user in range(SHOPPERS, SHOPPERS + CRAWLERS):
        crawled = (item for item in items if item.first_day < DAYS)
        events += [Event(random.uniform(item.first_day, DAYS), f"u{user}", item.sku, "view") for item in crawled]

    with Path("events.csv").open("w") as file:
        log = csv.writer(file, lineterminator="\n")
        log.writerow(["timestamp", "user_id", "sku", "event_type"])
        log.writerows((f"{OPENING + timedelta(day):%Y-%m-%dT%H:%M:%SZ}", *rest) for day, *rest in sorted(events))
    with Path("catalogue.csv").open("w") as file:
        catalogue = csv.writer(file, lineterminator="\n")
        catalogue.writerow(["sku", "category", "brand", "price"])
        catalogue.writerows(item[:4] for item in items)
    print(f"wrote {len(events):,} events and {len(items):,} items")


if __name__ == "__main__":
    main()
