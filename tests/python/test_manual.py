import doctest
from pathlib import Path


def test_the_manuals_examples():
    page = Path(__file__).parents[2] / "docs/python.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert attempted > 0 and failed == 0
