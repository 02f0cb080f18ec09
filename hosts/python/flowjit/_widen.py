"""Tells when a stream's later rows call for wider types than its first ones did."""

from typing import Any

from . import _fields, _text
from ._engine import InputColumn, Program
from ._fields import Field, sort_of_type
from ._layout import Layout
from ._threads import unforked
from ._values import LARGEST_EXACT_FLOAT, NUMBERS


def may_widen(field: Field, column: InputColumn, program: Program) -> bool:
    """Whether later values may show that a column needs another type."""
    if not column.is_read:
        return False
    is_loose = bool(field.form) or field.parses
    if (
        is_loose
        or column.sort != "time"
        or field.is_declared
        or _fields.may_have_nanoseconds(field.type)
    ):
        if not program.counts_nanoseconds and column.is_timely and column.sort != "float":
            return True
    return not field.is_declared and (
        field.is_blank or (column.sort in NUMBERS and (is_loose or column.sort != "float"))
    )


@unforked
def needs_wider(field: Field, column: InputColumn, values: Any, program: Program) -> bool:
    shown = Field(field.name)
    _fields.describe(shown, values)
    if shown.is_blank or shown.unusable:
        return False
    may_be_finer = column.is_timely and not (program.counts_nanoseconds or field.has_nanoseconds)
    if may_be_finer and _fields.has_nanoseconds(values):
        return True
    if field.is_declared:
        return field.is_blank and column.sort == "time"  # It may give the query its zone.
    if sort_of_type(shown.type) == "string" and sort_of_type(field.type) != "string":
        if (likely := _text.likely_type(values)) is not None:
            shown.type = likely
    had, has = sort_of_type(field.type), sort_of_type(shown.type)
    if field.is_blank or has == "null":
        return has != "null"
    if had not in NUMBERS or has not in NUMBERS or shown.type == field.type:
        return False
    if had == "float" and isinstance(values, list):
        return any(type(each) is int and abs(each) > LARGEST_EXACT_FLOAT for each in values)
    return has != "int" and not (had == has == "decimal" and shown.type.scale < field.type.scale)


def widens(old: Layout, old_program: Program, new: Layout, new_program: Program) -> bool:
    """Whether the new types differ, and take all that the old ones have taken."""
    before = {
        (at, field.name, field.nth): (field, each) for at, field, each in old.columns(old_program)
    }
    differs = (new_program.counts_nanoseconds, new.zone) != (
        old_program.counts_nanoseconds,
        old.zone,
    )
    for at, field, column in new.columns(new_program):
        had, was = before.get((at, field.name, field.nth), (field, column))
        is_wider = was.sort == column.sort or (was.sort in NUMBERS and column.sort in NUMBERS)
        if column.is_read and not (had.is_blank or is_wider):
            return False
        differs |= column.is_read and (was != column or had.is_blank != field.is_blank)
    return differs and new.carrying is old.carrying
