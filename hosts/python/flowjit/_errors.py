class Error(Exception):
    """Whatever flowjit refuses or fails to do, with the message that the command would give."""


class QueryError(Error):
    """The query is wrong, or does not fit its inputs' columns."""

    def __init__(self, message: str, faults: int = 1) -> None:
        super().__init__(message)
        self._faults = faults


class DataError(Error):
    """A bad or late row. `row` counts its input's rows from 1, if one of them is at fault.

    `taken` is how many rows of a Stream's push were taken, if the stream goes on.
    """

    def __init__(self, message: str, row: int | None = None, taken: int | None = None) -> None:
        super().__init__(message)
        self.row, self.taken = row, taken


class UsageError(Error, ValueError):
    """The call was wrong, and did nothing."""


class SnapshotError(Error):
    """The snapshot is damaged, or does not fit the query."""


class MemoryLimitError(Error, MemoryError):
    """The run's state grew past `memory_limit`."""


class LateRowsWarning(UserWarning):
    """Late rows were dropped."""


class ArrivalTimeWarning(UserWarning):
    """A query with no `time` stage went by the wall clock, on data that has no arrival times."""


class LocalTimeWarning(UserWarning):
    """Times without a zone fell in an hour that the query's zone shows twice, or skips."""
