"""What a model remembers of its training file, so that later files are read the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd
import pyarrow as pa

from steadfit.errors import InputError, TableError
from steadfit.tables.columns import Kind, as_written, interpret
from steadfit.tables.layout import RawTable
from steadfit.tables.names import find_column
from steadfit.tables.options import ReadOptions
from steadfit.tables.sources import PathLike, naming_file, read_bytes, split_bytes
from steadfit.tables.words import Spellings
from steadfit.wording import listed, option


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, Kind | None]  # the columns that prediction needs; None if not recorded
    target: str | None = None
    target_kind: Kind | None = None
    task: str | None = None
    id_column: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    # If the training file had no header: all its columns, and those that only training had.
    unnamed_columns: tuple[str, ...] = ()
    privileged: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)  # of the columns that had one
    notes: tuple[str, ...] = ()  # on how the training file was read


@dataclass(frozen=True, eq=False)
class NewRows:
    frame: pd.DataFrame  # the columns that were asked for, under their training names
    ids: pd.Series | None
    notes: list[str]
    target: str | None  # its name in `frame`
    extra: dict[str, pd.Series]  # by the key that asked for each; its `name` is the file's own


def read_new_rows(
    path: PathLike,
    schema: Schema,
    options: ReadOptions,
    *,
    id_column: str | None = None,
    with_target: bool = False,
    target: str | None = None,
    extra: Sequence[str] | Mapping[str, str | None] = (),
) -> NewRows:
    """Read the columns that a model needs, and no others. `target` is this file's name for it.

    A new file may be spelled unlike the training file. So the options that described that file
    are used only if this one cannot be read without them.
    """
    own = replace(options, missing=(*schema.options.missing, *options.missing))
    # `missing` and `text` are never None, so only what describes one file is inherited.
    stated = {name: value for name, value in vars(schema.options).items() if value is not None}
    inherited = {name: value for name, value in stated.items() if getattr(own, name) is None}

    def read(chosen: ReadOptions) -> NewRows:
        table = _with_training_names(split_bytes(content, chosen), schema)
        if schema.options.decimal == "," and table.separator != ",":
            table = replace(table, separator=";")  # so that 1.234 may well be thousands
        return _select(table, schema, chosen, id_column, with_target, target, extra)

    with naming_file(path):
        content = read_bytes(path)
        try:
            return read(own)
        except TableError as first_fault:
            if not inherited:
                raise
            try:
                rows = read(replace(own, **inherited))
            except InputError:
                raise first_fault from None
    spelled = " ".join(option(name, value) for name, value in inherited.items())
    return replace(rows, notes=[f"Read it like the training file, with {spelled}.", *rows.notes])


def _with_training_names(table: RawTable, schema: Schema) -> RawTable:
    """Without a header only position tells the columns apart, and the target may be gone."""
    trained = schema.unnamed_columns
    if table.has_header or not trained:
        return table
    width = len(table.names)
    layouts = [
        [name for name in trained if name not in gone]
        for gone in [(), (schema.target,), (schema.target, *schema.privileged)]
    ]
    # An empty last column may be a real one, or only a separator that ends each row.
    fitting = [names for names in layouts if width <= len(names) <= width + table.margin]
    if len({tuple(names[:width]) for names in fitting}) != 1:
        raise TableError(
            f"It has {width} columns with values, and no header. The training file had "
            f"{len(trained)}; give the same columns in the same order, with or without the "
            "target, and write ? in a last column that has no values."
        )
    empty = pa.array([""] * len(table.row_numbers), pa.large_string())
    padding = [empty] * (len(fitting[0]) - width)
    return replace(table, names=fitting[0], columns=table.columns + padding)


def _select(
    table: RawTable,
    schema: Schema,
    options: ReadOptions,
    id_column: str | None,
    with_target: bool,
    target: str | None,
    extra: Sequence[str] | Mapping[str, str | None],
) -> NewRows:
    kinds, spellings = dict(schema.kinds), Spellings(table.names)
    found = {name: spellings.find(name) for name in kinds}
    # Two names that differ only in case must not both be served by one column.
    if absent := [name for name, own in found.items() if own != name and own in (None, *found)]:
        names = f"Its columns are {listed(table.names, 20)}"
        has = names if table.has_header else "It has no header"
        raise TableError(f"The model needs {listed(absent)}, which the table lacks. {has}.")
    target_name = None
    if with_target and (known := target or schema.target):
        source = option("target") if target else "the model, as its target,"
        own = find_column(known, table.names, source)
        found[target_name := schema.target or own] = own
        kinds[target_name] = schema.target_kind
    reading = interpret(table.select({own: name for name, own in found.items()}), options, kinds)
    frame, notes = reading.frame[list(found)], table.notes
    for name in kinds:
        if kinds[name] == "numbers" and frame[name].notna().any():
            notes += _compare_units(name, schema.units.get(name), reading.units.get(name))
    if empty := [name for name in schema.kinds if frame[name].isna().all()]:
        notes.append(f"No row has a value for {listed(empty)}, which the model uses.")
    if id_column is not None:
        id_name: str | None = find_column(id_column, table.names, option("id"))
    else:
        id_name = schema.id_column and spellings.find(schema.id_column)
        if schema.id_column and not id_name and not with_target:
            notes.append(f"There is no id column {schema.id_column!r} to carry through.")
    further = {}
    for key, typed in (extra if isinstance(extra, Mapping) else {x: x for x in extra}).items():
        if typed is not None:
            own = find_column(typed, table.names, option(key) if key != typed else "the command")
            further[key] = interpret(table.select({own: own}), options, {}).frame[own]
    ids = as_written(table, id_name) if id_name else None
    return NewRows(frame, ids, notes, target_name, further)


def _compare_units(name: str, trained: str | None, given: str | None) -> list[str]:
    """Two different units are refused. One against none may be right, so it gets a note."""
    if (trained or "").casefold() == (given or "").casefold():
        return []
    if trained and given:
        raise TableError(
            f"Column {name!r} is in {given!r}, but in training it was in {trained!r}. Convert it, "
            "or take the unit off if the two mean the same."
        )
    here, there = (f"the unit {unit!r}" if unit else "no unit" for unit in (given, trained))
    scale = ", on which 50% is 0.5" if "%" in (trained, given) else ""
    return [
        f"Column {name!r} has {here}, but in training it had {there}. Check that both are on one "
        f"scale{scale}."
    ]
