"""Reading a training file, given the role of each column."""

from dataclasses import dataclass, replace
from typing import Any

from steadfit.errors import InputError
from steadfit.preparation.tasks import Problem, make_problem
from steadfit.tables.frames import Kind, interpret, kind_of
from steadfit.tables.layout import RawTable
from steadfit.tables.names import find_column, find_columns
from steadfit.tables.numbers import is_number
from steadfit.tables.options import ReadOptions
from steadfit.tables.schema import Schema
from steadfit.tables.sources import PathLike, naming_file, read_bytes, split_bytes
from steadfit.wording import counted


@dataclass(frozen=True)
class Roles:
    """Columns as the user named them: in any letter case, by position, several to a string."""

    target: str
    privileged: tuple[str, ...] = ()
    group: str | None = None
    ignore: tuple[str, ...] = ()
    id_column: str | None = None


@dataclass(frozen=True, eq=False)
class TrainingFile:
    problem: Problem
    schema: Schema  # without `kinds`, which depend on the columns that the model keeps
    as_written: tuple[str, ...]

    def schema_for(self, model: Any) -> Schema:
        features = self.problem.features
        kinds: dict[str, Kind | None] = {
            name: "as written" if name in self.as_written else kind_of(features[name])
            for name in model.preparation_.columns_
        }
        return replace(self.schema, kinds=kinds)


def read_training(
    path: PathLike, options: ReadOptions, roles: Roles, task: str | None, levels: list[str] | None
) -> TrainingFile:
    with naming_file(path):
        table = split_bytes(read_bytes(path), options)
        roles = _resolved(roles, table.names, options)
        as_written = find_columns(options.text, table.names, options.spell("text"))
        # Nothing in a column that is left out can stop the run.
        kept = _without(table, {*roles.ignore, roles.id_column} - {roles.group})
        kinds: dict[str, Kind | None] = dict.fromkeys(as_written, "as written")
        if roles.group is not None:
            kinds.setdefault(roles.group, "words")
        if levels and not all(map(is_number, levels)):
            kinds.setdefault(roles.target, "words")  # such as 0, 1, 2 and 3+
        reading = interpret(kept, options, kinds)
    frame = reading.frame
    problem = make_problem(
        frame.assign(**dict.fromkeys(roles.ignore)),
        roles.target,
        task=task,
        levels=levels,
        privileged=roles.privileged,
        group=roles.group,
        ignore=roles.ignore,
    )
    schema = Schema(
        kinds={},
        target=roles.target,
        target_kind=kind_of(frame[roles.target]),
        task=problem.task,
        id_column=roles.id_column,
        options=replace(options, dates=options.dates or reading.date_order),
        unnamed_columns=() if table.has_header else tuple(table.names),
        privileged=roles.privileged,
        units=reading.units,
        notes=(*reading.notes, *_repeated_ids(table, roles, options)),
    )
    return TrainingFile(problem, schema, as_written)


def _resolved(roles: Roles, names: list[str], options: ReadOptions) -> Roles:
    def one(wanted: str | None, option: str) -> str | None:
        return None if wanted is None else find_column(wanted, names, options.spell(option))

    resolved = Roles(
        target=find_column(roles.target, names, options.spell("target")),
        privileged=find_columns(roles.privileged, names, options.spell("privileged")),
        group=one(roles.group, "group"),
        ignore=find_columns(roles.ignore, names, options.spell("ignore")),
        id_column=one(roles.id_column, "id"),
    )
    used = {resolved.target: "the target", **dict.fromkeys(resolved.privileged, "privileged")}
    for name in [resolved.id_column, *resolved.ignore]:
        if name in used:
            role = "the id" if name == resolved.id_column else "ignored"
            raise InputError(f"Column {name!r} is named twice: as {used[name]} and as {role}.")
    return resolved


def _repeated_ids(table: RawTable, roles: Roles, options: ReadOptions) -> list[str]:
    if roles.id_column is None or roles.group is not None:
        return []
    ids = table.columns[table.names.index(roles.id_column)].to_pandas()
    if not (repeats := int(ids[ids.notna() & (ids != "")].duplicated().sum())):
        return []
    return [
        f"The id repeats in {counted(repeats, 'row')}. If rows with one id are of one subject, add "
        f"{options.spell('group', roles.id_column)}; otherwise held-out figures flatter the model."
    ]


def _without(table: RawTable, names: set[str | None]) -> RawTable:
    kept = [index for index, name in enumerate(table.names) if name not in names]
    return replace(
        table,
        names=[table.names[index] for index in kept],
        columns=[table.columns[index] for index in kept],
    )
