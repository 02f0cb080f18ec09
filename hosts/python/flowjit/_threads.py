"""Keeps calls into the library, which run without the GIL, safe from forks and open to Ctrl-C."""

import atexit
import ctypes
import functools
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, ParamSpec, TypeVar

from ._errors import UsageError

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_callers: list[int] = []  # A thread's id, for each call under way.
_forker: list[int] = []  # That of the thread that is about to fork.
_fork_lock = threading.RLock()
_abandoned: list[threading.Thread] = []


def between_forks(function: Callable[..., _Result], *arguments: object) -> _Result:
    """A child would inherit the locks that the call holds, with no thread to release them.

    Besides the library's, those are pyarrow's and Python's own, as on a module that is being imported.
    """
    me = threading.get_ident()
    try:
        _callers.append(me)
        while _forker and _forker[0] != me and _callers.count(me) == 1:
            _callers.remove(me)
            try:
                with _fork_lock:
                    pass
            finally:
                _callers.append(me)
        return function(*arguments)
    finally:
        _callers.remove(me)


def unforked(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """`between_forks`, for a function that waits for no code of the user's."""

    @functools.wraps(function)
    def call(*arguments: _Parameters.args, **named: _Parameters.kwargs) -> _Result:
        return between_forks(lambda: function(*arguments, **named))

    return call


def _before_fork() -> None:
    _fork_lock.acquire()
    _forker.append(me := threading.get_ident())
    while any(caller != me for caller in list(_callers)):
        time.sleep(0.001)


def _after_fork() -> None:
    _forker.clear()
    _fork_lock.release()


class _Orphaned:
    def __enter__(self) -> NoReturn:
        raise UsageError("another thread was using this stream when the process was forked")

    def __exit__(self, *_: object) -> None:
        pass


class Turns:
    """`with turns.lock` takes a stream's calls one at a time."""

    def __init__(self) -> None:
        self.lock: Any = threading.RLock()
        _all_turns.add(self)


_all_turns: weakref.WeakSet[Turns] = weakref.WeakSet()


def _in_child() -> None:
    _callers[:] = [caller for caller in _callers if caller == threading.get_ident()]
    _after_fork()
    for turns in list(_all_turns):
        if not isinstance(turns.lock, _Orphaned) and turns.lock.acquire(blocking=False):
            turns.lock.release()
        else:
            turns.lock = _Orphaned()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)


def interruptibly(work: Callable[[], _Result]) -> _Result:
    """Python sees signals only between calls, so this waits while another thread makes the call.

    After Ctrl-C the work goes on to its end, and its result is dropped.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[_Result] = []
    errors: list[BaseException] = []
    done = threading.Event()

    # If a fork is waiting for this thread, the worker must not wait for the fork.
    is_admitted = threading.get_ident() in _callers

    def run() -> None:
        if is_admitted:
            _callers.append(threading.get_ident())
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        if is_admitted:
            _callers.remove(threading.get_ident())
        done.set()

    worker = threading.Thread(target=run, name="flowjit", daemon=True)
    try:
        worker.start()
    except RuntimeError:  # No thread can start, as at exit.
        return work()
    try:
        # A signal may go to any thread, and then does not end this one's wait.
        while not done.wait(0.05):
            pass
    except BaseException:
        _abandoned[:] = [worker, *filter(threading.Thread.is_alive, _abandoned)]
        raise
    if errors:
        raise errors.pop()
    return results[0]


@atexit.register
def _spare_abandoned_work() -> None:
    """C's `exit` would destroy LLVM's globals under it, so the process ends before that."""
    if any(worker.is_alive() for worker in _abandoned):
        libc = ctypes.CDLL(None)
        libc.on_exit(libc._exit, None)
