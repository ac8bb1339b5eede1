"""Reading a training file, given the role of each column."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from steadfit.preparation.tasks import Problem, check_roles, make_problem
from steadfit.tables.columns import Kind, as_written, interpret, kind_of
from steadfit.tables.names import find_column, find_columns
from steadfit.tables.numbers import is_number
from steadfit.tables.options import ReadOptions
from steadfit.tables.schema import Schema
from steadfit.tables.sources import PathLike, naming_file, read_bytes, split_bytes
from steadfit.wording import counted, option


@dataclass(frozen=True)
class Roles:
    """Columns as the user named them: in any letter case, by position, several to a string."""

    target: str
    privileged: tuple[str, ...] = ()
    group: str | None = None
    ignore: tuple[str, ...] = ()
    id_column: str | None = None
    weight: str | None = None


@dataclass(frozen=True, eq=False)
class TrainingFile:
    problem: Problem
    schema: Schema  # with the kind of every column, whether or not a model keeps it

    def schema_for(self, model: Any) -> Schema:
        kinds = {name: self.schema.kinds[name] for name in model.preparation_.columns_}
        return replace(self.schema, kinds=kinds)


def read_training(
    path: PathLike, options: ReadOptions, roles: Roles, task: str | None, levels: list[str] | None
) -> TrainingFile:
    with naming_file(path):
        table = split_bytes(read_bytes(path), options)
        roles = _resolved(roles, table.names)
        # Nothing in a column that is left out can stop the run.
        unused = {*roles.ignore, roles.id_column} - {roles.group}
        kept = table.select({name: name for name in table.names if name not in unused})
        text = find_columns(options.text, table.names, option("text"))
        kinds: dict[str, Kind | None] = dict.fromkeys(text, "as written")
        if roles.group is not None:
            kinds.setdefault(roles.group, "words")
        if roles.weight is not None:
            kinds[roles.weight] = "numbers"
        if levels and not all(map(is_number, levels)):
            kinds.setdefault(roles.target, "words")  # such as 0, 1, 2 and 3+
        reading = interpret(kept, options, kinds)
        ids = None if roles.id_column is None else as_written(table, roles.id_column)
    frame = reading.frame
    problem = make_problem(
        frame.assign(**dict.fromkeys(roles.ignore)),
        roles.target,
        task=task,
        levels=levels,
        privileged=roles.privileged,
        group=roles.group,
        ignore=roles.ignore,
        weight=roles.weight,
        row_ids=ids,
    )
    schema = Schema(
        kinds={name: kinds.get(name) or kind_of(cells) for name, cells in problem.features.items()},
        target=roles.target,
        target_kind=kind_of(frame[roles.target]),
        task=problem.task,
        id_column=roles.id_column,
        options=replace(options, dates=options.dates or reading.date_order),
        unnamed_columns=() if table.has_header else tuple(table.names),
        privileged=roles.privileged,
        units=reading.units,
        notes=(*table.notes, *_repeated_ids(ids, roles)),
    )
    return TrainingFile(problem, schema)


def _resolved(roles: Roles, names: list[str]) -> Roles:
    def one(wanted: str | None, role: str) -> Any:
        return None if wanted is None else find_column(wanted, names, option(role))

    resolved = Roles(
        one(roles.target, "target"),
        find_columns(roles.privileged, names, option("privileged")),
        one(roles.group, "group"),
        find_columns(roles.ignore, names, option("ignore")),
        one(roles.id_column, "id"),
        one(roles.weight, "weight"),
    )
    used = {"the target": [resolved.target], "privileged": resolved.privileged}
    used["the weight"] = [resolved.weight] if resolved.weight else []
    check_roles(names, used | {"ignored": resolved.ignore})
    check_roles(names, used | {"the id": [resolved.id_column] if resolved.id_column else []})
    return resolved


def _repeated_ids(ids: pd.Series | None, roles: Roles) -> list[str]:
    if ids is None or roles.group is not None:
        return []
    if not (repeats := int(ids.dropna().duplicated().sum())):
        return []
    return [
        f"The id repeats in {counted(repeats, 'row')}. If rows with one id are of one subject, add "
        f"{option('group', roles.id_column)}; otherwise held-out figures flatter the model."
    ]
