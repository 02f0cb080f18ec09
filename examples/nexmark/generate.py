"""Writes the events of an online auction as people.csv, auctions.csv, bids.csv and side.csv."""

import argparse
import csv
import random
import string
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Columns = dict[str, Ints]

START = 1_704_153_510_000_000  # 2024-01-01 23:58:30, so that a short run spans two days.
FIRST_ID = 1000
CYCLE = 50  # Each cycle of events has one person, three auctions and 46 bids.
TEXTS = 1000  # How many values each column of text has.


def pick(rng: np.random.Generator, newest: Ints, active: int, hot_share: float) -> Ints:
    """Picks ids among the `active` newest; the latest hundredth id gets `hot_share` of them."""
    usual = newest - rng.integers(0, np.minimum(newest + 1, active))
    return FIRST_ID + np.where(rng.random(len(newest)) < hot_share, newest // 100 * 100, usual)


def prices(rng: np.random.Generator, count: int) -> Ints:
    """Cents, from a dollar to a million, evenly on a log scale."""
    return np.round(100 * 10 ** (6 * rng.random(count))).astype(np.int64)


def generate(events: int, per_second: float, seed: int) -> dict[str, Columns]:
    """Times are in microseconds, and whole milliseconds. Text is an index into `texts`."""
    rng = np.random.default_rng(seed)
    number = np.arange(events)
    times = START + (number * 1000 / per_second).astype(np.int64) * 1000
    cycle, place = np.divmod(number, CYCLE)
    is_person, is_bid = place == 0, place > 3
    is_auction = ~is_person & ~is_bid
    people, auctions, bids = int(is_person.sum()), int(is_auction.sum()), int(is_bid.sum())
    initial_bid = prices(rng, auctions)
    return {
        "people": {
            "ts": times[is_person],
            "id": FIRST_ID + np.arange(people),
            **{text: rng.integers(0, TEXTS, people) for text in ("name", "city", "state")},
        },
        "auctions": {
            "ts": times[is_auction],
            "id": FIRST_ID + np.arange(auctions),
            "seller": pick(rng, cycle[is_auction], active=1000, hot_share=0.75),
            "category": rng.integers(10, 15, auctions),
            "initial_bid": initial_bid,
            "reserve": initial_bid + prices(rng, auctions),
            "expires": times[is_auction] + rng.integers(1000, 60_001, auctions) * 1000,
            "item": rng.integers(0, TEXTS, auctions),
        },
        "bids": {
            "ts": times[is_bid],
            "auction": pick(rng, cycle[is_bid] * 3 + 2, active=100, hot_share=0.5),
            "bidder": pick(rng, cycle[is_bid], active=1000, hot_share=0.75),
            "price": prices(rng, bids),
            **{text: rng.integers(0, TEXTS, bids) for text in ("channel", "url", "extra")},
        },
    }


def texts(seed: int) -> dict[str, list[str]]:
    rng = random.Random(seed)

    def word(size: int) -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=size))

    def url(index: int) -> str:
        query = "query=1" if index % 10 == 0 else f"query=1&channel_id={index}"
        return f"https://example.com/{word(5)}/{word(4)}/{word(5)}/item.htm?{query}"

    each = range(TEXTS)
    big_channels = ["Google", "Facebook", "Baidu", "Apple"]
    return {
        "name": [f"{word(5)} {word(7)}".title() for _ in each],
        "city": [word(8).title() for _ in each],
        "state": [rng.choice(["AZ", "CA", "ID", "OR", "WA", "WY"]) for _ in each],
        "item": [word(12) for _ in each],
        "channel": [rng.choice(big_channels) if i % 2 else f"channel-{i}" for i in each],
        "url": [url(i) for i in each],
        "extra": [word(rng.randint(10, 40)) for _ in each],
    }


def write_csv(path: Path, columns: dict[str, list[str]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))


def write(folder: Path, events: int, per_second: float, seed: int) -> None:
    pools = texts(seed)

    def spell(name: str, values: Ints) -> list[str]:
        if name in ("ts", "expires"):
            return list(np.datetime_as_string(values.astype("M8[us]"), "ms", "UTC"))
        return [pools[name][value] if name in pools else str(value) for value in values]

    folder.mkdir(parents=True, exist_ok=True)
    for table, columns in generate(events, per_second, seed).items():
        write_csv(folder / f"{table}.csv", {name: spell(name, columns[name]) for name in columns})
    keys = [str(key) for key in range(10_000)]
    write_csv(folder / "side.csv", {"key": keys, "value": [f"value-{key}" for key in keys]})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--per-second", type=float, default=500, help="events, in event time")
    parser.add_argument("--seed", type=int, default=1)
    write(**vars(parser.parse_args()))
