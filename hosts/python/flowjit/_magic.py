"""The cell magic `%%flow`."""

import argparse
import shlex
from collections.abc import Callable
from typing import Any, NoReturn

from ._errors import UsageError
from ._query import parse


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage().strip()}")


def _parser() -> _Parser:
    parser = _Parser(prog="%%flow", add_help=False)
    parser.add_argument("frames", nargs="*", metavar="[INPUT=]FRAME")
    parser.add_argument("--into", metavar="VARIABLE")
    parser.add_argument("--output", default="", metavar="STREAM")
    parser.add_argument("--param", action="append", default=[], metavar="NAME[=VALUE]")
    parser.add_argument("--function", action="append", default=[], metavar="NAME")
    parser.add_argument("--batch", action="store_true")
    return parser


def flow_in(variables: dict[str, Any], run: Callable[..., Any]) -> Callable[[str, str], Any]:
    def value_of(name: str) -> Any:
        if name not in variables:
            raise UsageError(f"the notebook has no variable {name}")
        return variables[name]

    def flow(line: str, cell: str) -> Any:
        """Runs the cell's query on the notebook's frames, and shows its result.

        %%flow [[INPUT=]FRAME...] [--into VARIABLE] [--output STREAM] [--param NAME[=VALUE]]
               [--function NAME] [--batch]

        An input that is given no frame takes the variable of its name, and so does a param that is
        given no value.
        """
        given = _parser().parse_intermixed_args(shlex.split(line))
        pairs = (each.partition("=") for each in given.param)
        params = {name: value if equals else value_of(name) for name, equals, value in pairs}
        functions = {name: value_of(name) for name in given.function}
        query = parse(cell, params, [given.output], {}, functions)
        frames = dict(zip(query.inputs, query.inputs, strict=True))
        for input, _, frame in (each.rpartition("=") for each in given.frames):
            frames[query.inputs[query.find_input(input or None)]] = frame
        if "" in frames.values():
            raise UsageError("name the frame that the query reads, as in `%%flow df`")
        data = {input: value_of(frame) for input, frame in frames.items()}
        result = run(
            cell, data, params=params, functions=functions, output=given.output, batch=given.batch
        )
        if given.into is None:
            return result
        variables[given.into] = result
        return None

    return flow
