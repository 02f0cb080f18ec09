import random
from collections import Counter

import pytest

pytest.register_assert_rewrite("command")

ORDERS = """\
ts,shop,amount
2024-03-04T09:10:00Z,north,10
2024-03-04T09:20:00Z,south,5
2024-03-04T09:30:00Z,north,20
2024-03-04T10:05:00Z,north,1
"""


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, help="run one in so many of a test's cases")


def pytest_collection_modifyitems(config, items):
    seen = Counter()
    kept = []
    for item in items:
        if seen[item.function] % config.option.every == 0:
            kept.append(item)
        seen[item.function] += 1
    items[:] = kept


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Each test starts in a folder that holds orders.csv alone."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.csv").write_text(ORDERS)


@pytest.fixture(scope="session")
def events(tmp_path_factory):
    """A file of many reads, whose times are a little out of order."""
    chance = random.Random(1)
    path = tmp_path_factory.mktemp("data") / "events.csv"
    with path.open("w") as file:
        file.write("ts,key,n,x\n")
        for row in range(150_000):
            time = 1_700_000_000_000 + row * 10 - chance.randrange(3000)
            file.write(f"{time},k{chance.randrange(500)},{row},{chance.random() * 100:.3f}\n")
    return str(path)
