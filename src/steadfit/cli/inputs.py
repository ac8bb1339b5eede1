"""From flags to the tables, settings and models that they name."""

import csv
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from steadfit.auto.methods import implied_task
from steadfit.auto.table_model import SETTINGS
from steadfit.cli.console import say_notes
from steadfit.cli.flags import FileFlags, MethodFlags, ProblemFlags, TargetFlags
from steadfit.cli.judgement_files import read_judgements
from steadfit.cli.outputs import check_outputs
from steadfit.core.checks import check_choice
from steadfit.core.errors import InputError
from steadfit.core.trusted import TRUST
from steadfit.core.wording import listed
from steadfit.fitted.view import ModelView
from steadfit.model_files.files import load_with_schema
from steadfit.outcomes import OUTCOMES, check_options
from steadfit.outcomes.follow_up import in_words
from steadfit.outcomes.labels import respelled
from steadfit.preparation.subjects import names_subjects, repeats_in
from steadfit.preparation.table import TablePreparation
from steadfit.preparation.tasks import Problem
from steadfit.preparation.training_file import Roles, TrainingFile, read_training
from steadfit.tables.columns import Kind
from steadfit.tables.names import find_columns, find_input
from steadfit.tables.options import ReadOptions
from steadfit.tables.schema import NewRows, Schema, read_new_rows
from steadfit.tables.words import Spellings


def read_options(flags: FileFlags) -> ReadOptions:
    given = asdict(flags)
    given.update({name: tuple(given.get(name) or ()) for name in ("missing", "text")})
    return ReadOptions(**given)


def training_inputs(
    table: str, problem: ProblemFlags, how: MethodFlags, file: FileFlags, outputs: dict[str, Any]
) -> tuple[TrainingFile, dict[str, Any], list[str]]:
    """The table, the model's settings, and notes on reading. `outputs` are checked first."""
    files = {"the table": table}
    for role, paths in [("the pairs", how.pairs or []), ("the triplets", how.triplets or [])]:
        files |= {role + f" in {path}" * (len(paths) > 1): path for path in paths}
    check_outputs(outputs, files)
    training = _training_table(table, problem, file, implied_task(how.method, vars(how)))
    settings, judged = _model_settings(training.problem, how)
    return training, settings | {"event": _event(problem)[1]}, [*training.schema.notes, *judged]


def _training_table(
    path: str, flags: ProblemFlags, file: FileFlags, implied: str | None
) -> TrainingFile:
    if flags.task is not None:
        check_choice("--task", flags.task, list(OUTCOMES))
    privileged, ignore, keep = (
        tuple(x or ()) for x in (flags.privileged, flags.ignore, flags.trust)
    )
    target, (event, _) = flags.target or flags.time, _event(flags)
    if target is None or (flags.time is None) != (event is None):
        raise InputError("Name what to predict: --target COL, or --time COL with --event COL.")
    roles = Roles(
        target, privileged, flags.group, ignore, flags.id_column, flags.weight, keep, event
    )
    levels = _levels(flags.levels)
    training = read_training(path, read_options(file), roles, flags.task, levels, implied)
    say_notes([*training.notes, *training.problem.notes])
    return training


def _event(flags: TargetFlags) -> tuple[str | None, list[str] | None]:
    """The column, and any values that are said to mark an event."""
    if flags.target is not None and (flags.time or flags.event):
        raise InputError("--time and --event take the place of --target; leave that out.")
    name, equals, values = (flags.event or "").partition("=")
    if equals and not (name.strip() and values.strip()):
        raise InputError(f"--event takes COL or COL=VALUE, as in status=dead; got {flags.event!r}.")
    return name.strip() or None, _levels(values or None)


def labelled_table(
    table: str, model: Any, schema: Schema, flags: TargetFlags, file: FileFlags, **request: Any
) -> NewRows:
    """New rows with their target, unless `with_target` makes that optional."""
    (event, values), kind = _event(flags), ModelView.of(model).kind
    given = [flags.target or flags.time, event][: kind.n_columns]
    needed = "--target COL" if kind.n_columns == 1 else "--time COL --event COL"
    if (flags.time or event) if kind.n_columns == 1 else flags.target:
        raise InputError(f"This is a {kind.task} model, so its true values are {needed}.")
    if request.setdefault("with_target", True) is True or any(given):
        if schema.target is None and not all(given):
            raise InputError(
                f"The model was saved from Python, so name the column of true values: {needed}."
            )
        request["with_target"] = True
    if schema.target is None and schema.unnamed_columns and (flags.target or "").isdecimal():
        names = list(schema.unnamed_columns)  # the model's own; the target stands among them
        names.insert(int(str(flags.target)) - 1, "target")
        schema = replace(schema, unnamed_columns=tuple(names))
    rows = read_new_rows(table, schema, read_options(file), target=given[0], event=event, **request)
    if values is not None:
        endings = rows.frame[rows.targets[1]]
        rows.frame[rows.targets[1]], notes = in_words(endings, values)
        rows.notes.extend(notes)
    for name in flags.trust or ():
        if Spellings(rows.targets).find(name) is None:
            raise InputError(f"Here --trust is only for the target, and {name!r} is not that.")
    rows.frame.attrs[TRUST] = list(rows.targets) * bool(flags.trust)
    return rows


def with_subjects(model: Any, schema: Schema) -> Schema:
    """Its id is the column of the training table that said whose row it is, if there was one."""
    names = [getattr(model, "group_name_", None), *getattr(model, "feature_names_in_", [])]
    unread = (str(name) for name in names if name and name not in schema.kinds)
    own = str(ModelView.of(model).subjects_column)
    found = (name for name in unread if name == own or names_subjects(name, np.arange(10.0)))
    return replace(schema, id_column=next(found, schema.id_column))


def subjects_in(rows: NewRows) -> "pd.Series | None":
    """A code for each id, if some repeat."""
    if (ids := rows.ids) is None or (found := repeats_in(str(ids.name), ids.to_numpy())) is None:
        return None
    return pd.Series(found.codes, rows.frame.index, name=ids.name)


def _levels(text: str | None) -> list[str] | None:
    """Split like a CSV row, so that a level with a comma in it can be quoted."""
    if text is None:
        return None
    return [level.strip() for level in next(csv.reader([" ".join(text.split())]), [])]


def _model_settings(problem: Problem, flags: MethodFlags) -> tuple[dict[str, Any], list[str]]:
    """And notes on how the judgements were read, which have been said."""
    judgements, notes = read_judgements(flags.pairs or [], flags.triplets or [], problem.row_ids)
    say_notes(notes)
    classes = problem.target.unique().tolist() if "positive" in problem.kind.options else []
    inputs = list(problem.features)
    read = {
        "exposure": flags.exposure and find_input(flags.exposure, inputs, "--exposure"),
        "monotonic_cst": _directions(inputs, flags) or None,
        "keep": [*find_columns(flags.keep or (), inputs, "--keep", find_input)] or None,
        "interactions": [_pair(x, inputs) for x in flags.interaction or ()] or None,
        "tolerances": tolerance_flags(flags.tolerance or [], list(problem.features)) or None,
        "tolerance_share": flags.share,
        "judgements": judgements,
        "positive": flags.positive and respelled([flags.positive], classes)[0],
        "costs": None if flags.costs is None else parsed_costs(flags.costs),
    }
    # Any other flag that is named as a parameter of an Auto model is handed on as it is.
    return {name: getattr(flags, name, None) for name in SETTINGS} | read, notes


def _pair(text: str, names: list[str]) -> tuple[str, ...] | str:
    """Split like a CSV row, so that a name with a comma in it can be quoted."""
    parts = next(csv.reader(text.splitlines(), skipinitialspace=True), [])
    if parts == ["auto"]:
        return "auto"
    if len(parts) != 2:
        raise InputError(f"--interaction takes two columns, as in dose,age, or auto; got {text!r}.")
    return tuple(find_input(part.strip(), names, "--interaction") for part in parts)


def _directions(names: list[str], flags: MethodFlags) -> dict[str, int]:
    rising = find_columns(flags.increasing or (), names, "--increasing", find_input)
    falling = find_columns(flags.decreasing or (), names, "--decreasing", find_input)
    if both := [name for name in rising if name in falling]:
        raise InputError(f"--increasing and --decreasing both name {listed(both)}.")
    return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)


def parsed_costs(text: str) -> tuple[float, float]:
    try:
        false_positive, false_negative = map(float, text.split(","))
    except ValueError:
        raise InputError(
            "--costs takes the cost of a false positive and of a false negative, such as 1,20; "
            f"got {text!r}."
        ) from None
    return false_positive, false_negative


def saved_model(path: str) -> tuple[Any, Schema]:
    """A model that was saved from Python has no schema, but may know its columns' names."""
    model, schema = load_with_schema(path)
    if not hasattr(model, "predict"):
        raise InputError(f"{path} holds a {type(model).__name__}, which does not predict.")
    if schema is not None:
        return model, schema
    source = (view := ModelView.of(model)).first
    names = tuple(f"column_{index + 1}" for index in range(source.n_features_in_))
    unnamed = () if hasattr(source, "feature_names_in_") else names
    kinds: dict[str, Kind | None] = dict.fromkeys(unnamed or source.feature_names_in_, "binary")
    notations = {}
    if isinstance(source, TablePreparation):
        renamed = {f"x{index}": name for index, name in enumerate(unnamed)}
        encodings = {renamed.get(x.name, x.name): x for x in [*source.encodings_, *view.exposures]}
        # An array keeps the places of the columns that were left out.
        kinds = dict.fromkeys(unnamed, "as written")
        kinds |= {name: each.kind for name, each in encodings.items()}
        notations = {name: each.notation for name, each in encodings.items()}
    target = getattr(getattr(model, "training_", None), "target_name", None)
    target = getattr(model, "target_name_", target)
    target, event = target if isinstance(target, list) else (target, None)
    if unnamed or not isinstance(target, str):
        target = event = None
    return model, Schema(kinds, target, unnamed_columns=unnamed, notations=notations, event=event)


def at_horizon(model: Any, horizon: float) -> Any:
    check_options((view := ModelView.of(model)).kind.task, {"horizon": horizon})
    view.final.outcome_ = view.final.outcome_.at(horizon)
    return model


def model_inputs(model: Any, frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """A model that was fitted to an array knows its columns by place."""
    inputs = frame[list(schema.kinds)]
    if hasattr(ModelView.of(model).first, "feature_names_in_"):
        return inputs
    return inputs.set_axis(range(inputs.shape[1]), axis="columns")


def tolerance_flags(sizes: list[str], names: list[str]) -> dict[str, str]:
    return by_column(sizes, names, "--tolerance", "age=2, income=10% or job=any")


def by_column(items: list[str], names: list[str], flag: str, example: str) -> dict[str, str]:
    """A column's name may itself hold an equals sign."""
    found, spellings = {}, Spellings(names)
    for item in items:
        places = [place for place, mark in enumerate(item) if mark == "="]
        if not places:
            raise InputError(f"{flag} takes COLUMN=VALUE, as in {example}; got {item!r}.")
        place = next((at for at in places[::-1] if spellings.find(item[:at].strip())), places[0])
        name = find_input(item[:place].strip(), names, flag)
        if name in found:
            raise InputError(f"{flag} names {name!r} twice.")
        found[name] = item[place + 1 :].strip()
    return found
