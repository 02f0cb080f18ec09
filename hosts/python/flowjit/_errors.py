class Error(Exception):
    """Whatever flowjit refuses or fails to do, with the message that the command would give."""


class QueryError(Error):
    """The query is wrong, or does not fit its inputs' columns."""


class DataError(Error):
    """A bad or late row stopped the run. `row` counts from 1, if one input row is at fault."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


class UsageError(Error, ValueError):
    """The call was wrong, and did nothing."""


class SnapshotError(Error):
    """The snapshot is damaged, or of another query."""


class MemoryLimitError(Error, MemoryError):
    """The run's state grew past `memory_limit`."""


class LateRowsWarning(UserWarning):
    """Late rows were dropped."""


class ArrivalTimeWarning(UserWarning):
    """A query with no `time` stage went by the wall clock, on data that has no arrival times."""
