import operator
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, NamedTuple, NoReturn
from zoneinfo import ZoneInfo

from . import _capi, _choose, _rows, _snapshot, _tables, _threads, _values, _widen
from ._engine import Instance, Reject, Stats
from ._errors import DataError, QueryError, UsageError
from ._frame import Frame
from ._layout import Carrying
from ._query import parse
from ._run import Outbox, Run, settings_for
from ._values import EPOCH, MICROSECOND
from ._wiring import Wiring

_NAMED_ROWS = 5

_Moment = tuple[datetime, int]  # As `_values.as_datetime` gives it.


class _Call(NamedTuple):
    """Of the library, in a form that can wait and be pickled."""

    name: Literal["push", "clock", "watermark", "finish"]
    input: int = 0
    argument: Any = None


class Stream:
    """A running query, from `flowjit.compile`.

    `push`, `advance` and `finish` return the results that have become due, in the kind of data that
    was last pushed. With several outputs they return a dict of those, by name.
    """

    def __init__(
        self,
        query: str | os.PathLike[str],
        *,
        params: Mapping[str, object] | None = None,
        functions: Mapping[str, Any] | None = None,
        output: str | Sequence[str] = "",
        batch: bool = False,
        on_reject: Callable[[Reject], object] | None = None,
        memory_limit: int = 0,
        engine: Literal["jit", "interpreter"] = "jit",
        manual_clock: bool = False,
    ) -> None:
        settings = settings_for(
            engine=engine,
            batch=batch,
            keeps_rejects=on_reject is not None,
            memory_limit=memory_limit,
            is_live=True,
        )
        self._outbox = Outbox(output, on_reject)
        self._query = parse(query, params or {}, self._outbox.names, settings, functions)
        self._begin(manual_clock)

    def _begin(self, manual_clock: bool) -> None:
        self._manual_clock = manual_clock
        self._turns = _threads.Turns()
        self._run: Run | None = None
        self._report: list[str] = []
        self._forget_calls()

    def _forget_calls(self) -> None:
        # Code is made for the columns' types, so calls wait here until every input has shown them.
        self._calls: list[_Call] = []
        self._samples: list[list[Frame]] = [[] for _ in self._query.inputs]
        self._shown: set[int] = set()

    def push(self, data: Any, input: str | None = None) -> Any:
        """Takes a table, a row as a dict, or a list of such rows.

        At a bad or late row it raises DataError. The rows before that one were taken, and the next
        call returns their results.
        """
        with self._turns.lock:
            index, run = self._query.find_input(input), self._run
            if run and type(data) is dict:
                if (results := self._push_row(run, index, data)) is not None:
                    return results
            if run is None:
                data = _tables.detached(data)
            frame = _tables.open_whole(data)
            self._outbox.kind = frame.kind
            self._tick()
            if run is None:
                self._shown |= {index} if frame.has_columns else set()
                if len(self._shown) < len(self._query.inputs):
                    self._hold(index, frame)
                    return self._results(ended=False)
                run = self._start((index, frame))
            self._push(run, index, frame)
            return self._results(ended=False)

    def advance(
        self,
        clock: datetime | None = None,
        *,
        watermark: datetime | None = None,
        input: str | None = None,
    ) -> Any:
        """Moves the wall clock (by default to now), or the watermark of one input or all."""
        with self._turns.lock:
            now = None if clock is None else _Call("clock", argument=_moment(clock))
            promise = None
            if watermark is not None:
                promise = _Call("watermark", self._select(input), _moment(watermark))
            if now is None:
                self._tick()
            else:
                self._do(now)
            if promise is not None:
                self._do(promise)
            silent = (each for at, each in enumerate(self._query.declared) if at not in self._shown)
            if self._shown and all(silent):
                self._start()
            return self._results(ended=False)

    def finish(self, input: str | None = None) -> Any:
        """Ends one input, or all of them, which closes every window."""
        with self._turns.lock:
            index = self._select(input)
            self._tick()
            self._do(_Call("finish", index))
            self._shown |= set(range(len(self._query.inputs))) if input is None else {index}
            if len(self._shown) == len(self._query.inputs):
                self._start()
            return self._results(ended=True)

    def snapshot(self) -> bytes:
        """All the run's state. Inputs that have had no rows get their declared columns."""
        with self._turns.lock:
            return _snapshot.save(self._start())

    def restore(
        self, snapshot: bytes, *, upgrade: bool = False, discard: Iterable[int] = ()
    ) -> None:
        """Goes on from a snapshot, in place of the run so far.

        upgrade: the snapshot may be of another query, params or outputs.
        discard: the numbers of the snapshot's stages whose state an upgrade may drop.
        """
        stages = list(map(operator.index, discard))
        if stages and not upgrade:
            raise UsageError("only an upgrade can discard a stage's state: add upgrade=True")
        if not all(0 <= stage < 2**32 for stage in stages):
            raise UsageError(f"discard takes the numbers of stages, not {stages}")
        with self._turns.lock:
            outbox = Outbox(self._outbox.outputs, self._outbox.on_reject, self._outbox.kind)
            run, self._report = _snapshot.restore(
                self._query, bytes(memoryview(snapshot)), outbox, upgrade=upgrade, discard=stages
            )
            self._outbox = outbox
            self._adopt(run)

    @property
    def restore_report(self) -> list[str]:
        """A line for each thing that the last `restore` kept, added or dropped."""
        return list(self._report)

    def __getstate__(self) -> dict[str, Any]:
        with self._turns.lock:
            outbox = self._outbox
            return {
                "query": self._query,
                "outbox": (outbox.outputs, outbox.on_reject),
                "manual clock": self._manual_clock,
                "like": outbox.kind.assemble([], 0, None),
                # A snapshot would start the stream, before its inputs have shown their columns.
                "snapshot": self._run and _snapshot.save(self._run),
                "shown": self._shown,
                "calls": [
                    call._replace(argument=call.argument.whole()) if call.name == "push" else call
                    for call in self._calls
                ],
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._query, self._outbox = state["query"], Outbox(*state["outbox"])
        self._outbox.kind = _tables.open_whole(state["like"]).kind
        self._begin(state["manual clock"])
        if state["snapshot"] is not None:
            self.restore(state["snapshot"])
        self._shown = set(state["shown"])
        for call in state["calls"]:
            if call.name == "push":
                self._hold(call.input, _tables.open_whole(call.argument))
            else:
                self._do(call)

    @property
    def next_deadline(self) -> datetime | None:
        """When `advance` should be called if no row comes before then."""
        with self._turns.lock:
            deadline = self._run.instance.next_deadline() if self._run else _capi.NEVER
        last = (datetime.max.replace(tzinfo=timezone.utc) - EPOCH) // MICROSECOND
        return EPOCH + deadline * MICROSECOND if deadline <= last else None

    @property
    def stats(self) -> Stats:
        with self._turns.lock:
            return self._run.instance.stats() if self._run else Stats()

    def _select(self, name: str | None) -> int:
        return _capi.ALL if name is None else self._query.find_input(name)

    def _tick(self) -> None:
        if not self._manual_clock and (self._run is None or self._run.program.reads_clock):
            self._do(_Call("clock", argument=(EPOCH + time.time_ns() // 1000 * MICROSECOND, 0)))

    def _do(self, call: _Call) -> None:
        if self._run is None:
            self._calls.append(call)
        else:
            self._make(self._run, call)
            self._run.collect({})

    def _make(self, run: Run, call: _Call) -> None:
        name, index, argument = call
        if name == "push":
            self._widener.fit(index, argument)
            run.push(index, run.feeders[index].table(argument), stops=False)
        elif name == "clock":
            run.attempt(run.instance.advance_clock, _nanoseconds(argument, run))
        elif name == "watermark":
            run.attempt(run.instance.advance_watermark, index, _nanoseconds(argument, run))
        else:
            run.attempt(run.instance.finish, index)

    def _hold(self, index: int, frame: Frame) -> None:
        self._samples[index].append(frame)
        self._calls.append(_Call("push", index, frame))

    def _start(self, pushed: tuple[int, Frame] | None = None) -> Run:
        if self._run is not None:
            return self._run
        samples = [list(frames) for frames in self._samples]
        if pushed is not None:
            samples[pushed[0]].append(pushed[1])
        try:
            layout = _choose.choose(self._query, samples, is_whole=False, is_live=True)
            wiring = Wiring.of(layout, layout.compile(self._query), self._outbox.codec)
            run = Run(wiring, Instance(wiring.program), self._outbox)
        except QueryError:
            self._forget_calls()  # The next push may try other columns.
            raise
        calls = self._calls
        self._adopt(run)
        for call in calls:
            self._make(run, call)
        # Rows can only have waited if they are carried, or if they have no columns to look up.
        blank = [_rows.open_rows([{}] * run.rows_pushed[0])] if len(run.rows_pushed) == 1 else []
        run.collect({index: (frame, 0) for index, frame in enumerate(blank)})
        return run

    def _adopt(self, run: Run) -> None:
        self._run, self._widener = run, _widen.Widener(self._query, run)
        self._forget_calls()

    def _push(self, run: Run, index: int, frame: Frame) -> None:
        if run.layout.carrying is Carrying.NOTHING and run.layout.learn_types(index, frame):
            run.describe()
        self._widener.fit(index, frame)
        first, table = run.rows_pushed[index], run.feeders[index].table(frame)
        try:
            run.push(index, table, stops=True)
        finally:
            run.collect({index: (frame, first)})
        if run.refusals:
            self._refuse(run, (index, first))

    def _push_row(self, run: Run, index: int, row: dict[Any, Any], *, ticks: bool = True) -> Any:
        """The short way for a row of plain values. None if it is not one."""
        if (pusher := (run.row_pushers or run.make_row_pushers())[index]) is None:
            return None
        ticks = ticks and run.program.reads_clock and not self._manual_clock
        try:
            outcome = pusher(row, time.time_ns() // 1000 if ticks else None)
        except BaseException:
            run.rows_pushed = run.instance.rows_pushed()
            raise
        if outcome is None:
            return None
        outputs, news, error, is_offered = outcome
        outbox, first = self._outbox, run.rows_pushed[index]
        outbox.kind = _rows.ROWS
        run.rows_pushed[index] = first + 1
        if not (news & ~outbox.old_news or outbox.pieces or run.refusals):
            return (
                outputs[0] if type(outbox.outputs) is str else outbox.by_name(outputs.__getitem__)
            )
        run.collect_row(outputs, index, row, first)
        if error:
            run.attempt(_capi.raise_error, error)
        if not is_offered:  # The clock has made a bad row.
            return self._push_row(run, index, row, ticks=False)
        if run.refusals:
            self._refuse(run, (index, first))
        return self._results(ended=False, stacklevel=4)

    def _refuse(self, run: Run, pushed: tuple[int, int] | None) -> NoReturn:
        error = self._refusal(run, pushed)
        raise error from self._query.cause_of(str(error))

    def _refusal(self, run: Run, pushed: tuple[int, int] | None) -> DataError:
        """`pushed` is the input, and how many rows it had before."""
        refusal, rejects = run.refusals[0], list(run.instance.rejects())
        run.refusals.clear()
        lines = [str(refusal)]
        for each in rejects[1:_NAMED_ROWS]:
            reason = each.reason.partition("\n")[0]
            row = "a row" if each.row is None else f"row {each.row}"
            lines.append(f"also {row}{' of ' + each.input if each.input else ''}: {reason}")
        if len(rejects) > _NAMED_ROWS:
            lines.append(f"and {len(rejects) - _NAMED_ROWS} more rows")
        if pushed is None:
            return DataError("\n".join([*lines, "the stream goes on without it"]), refusal.row, 0)
        (index, first), name = pushed, self._query.inputs[pushed[0]]
        bad = {each.row for each in rejects if each.input == name and (each.row or 0) > first}
        taken = run.rows_pushed[index] - first - len(bad)
        were = "row of the push was" if taken == 1 else "rows of the push were"
        which = "" if bad <= {first + taken + 1} else ", not counting those named"
        lines.append(f"{taken} {were} taken{which}, and the stream can go on")
        return DataError("\n".join(lines), refusal.row, taken)

    def _results(self, *, ended: bool, stacklevel: int = 3) -> Any:
        if (run := self._run) is None:
            return self._outbox.by_name(lambda _: self._outbox.kind.assemble([], 0, None))
        if run.refusals:
            self._refuse(run, None)
        if self._outbox.on_reject is not None:
            run.report_rejects()
        run.warn(ended=ended, stacklevel=stacklevel)
        return run.results()


def _moment(given: Any) -> _Moment:
    if _values.sort_of(type(given)) != "time" or _values.is_missing(given):
        raise TypeError(f"a time is a datetime, not a {type(given).__name__}")
    return _values.as_datetime(given)


def _nanoseconds(moment: _Moment, run: Run) -> int:
    """A time with no zone is in the query's."""
    plain, nanoseconds = moment
    aware = plain if plain.tzinfo else plain.replace(tzinfo=_zone(run.program.zone))
    return (aware - EPOCH) // MICROSECOND * 1000 + nanoseconds


def _zone(name: str) -> Any:
    if not (offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)?", name)):
        return timezone.utc if name == "UTC" else ZoneInfo(name)
    size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return timezone(size if offset[1] == "+" else -size)
