"""steadfit effects"""

import csv
import json
from textwrap import fill
from typing import Annotated, Any

from typer import Option

from steadfit.cli.console import printable, say
from steadfit.cli.flags import Json, ModelPath, share_option
from steadfit.core.errors import InputError


def effects(
    model_path: ModelPath,
    *,
    contrast: Annotated[
        list[str] | None,
        Option(
            metavar="COL=FROM,TO",
            help="Two values to compare, or one category to compare the others with. Repeat for "
            "more. [default: every column's quartiles, or its commonest category]",
        ),
    ] = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE", help="Hold an interaction's other column at this value."),
    ] = None,
    confidence: Annotated[float, share_option("That of the intervals.")] = 0.95,
    against: Annotated[
        str | None, Option(metavar="LABEL", help="The class that the others are compared with.")
    ] = None,
    points: Annotated[
        bool,
        Option("--points", help="Give a card instead: whole points, and what their sum means."),
    ] = False,
    as_json: Json = False,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv, .xlsx or .parquet file; a card, .html too.",
        ),
    ] = None,
) -> None:
    """Show what each column does to the prediction, in its own units and with an interval."""
    from steadfit.cli import inputs, outputs
    from steadfit.fitted import effects as tables
    from steadfit.fitted.tolerances import hardening_of
    from steadfit.fitted.view import ModelView
    from steadfit.tables.writing import check_table_format, write_table

    if points:
        if contrast or at or against is not None or confidence != tables.CONFIDENCE:
            raise InputError("--points takes no --contrast, --at, --against or --confidence.")
        _card(model_path, output, as_json=as_json)
        return
    outputs.check_outputs({"the effects": output}, {"the model": model_path})
    if output is not None:
        check_table_format(output)
    model, schema = inputs.saved_model(model_path)
    labels = {str(label): label for label in getattr(model, "classes_", ())}
    reference = None if against is None else labels.get(against, against)
    held = _held(at or [], list(schema.kinds))
    frame = tables.effects(
        model,
        _contrasts(contrast, list(schema.kinds)) if contrast else None,
        confidence=confidence,
        against=reference,
        at=held,
    )
    if output is not None:
        # Numbers, dates and words share these two columns, which a typed format would refuse.
        texts = {end: frame[end].map(str, na_action="ignore") for end in ("from", "to")}
        write_table(frame.assign(**texts) if ".parquet" in output.lower() else frame, output)
        say(f"Wrote the effects to {output}.")
    hardening = hardening_of(view := ModelView.of(model))
    notes = [tables.SHRUNKEN, *tables.pair_notes(view, held)]
    notes += [] if hardening is None else [hardening.text(view.first)]
    if as_json:
        cells = frame.replace([float("inf")], None).astype(object)
        rows = cells.where(cells.notna(), None).to_dict("records")
        document = {"effects": rows, "confidence": confidence, "notes": notes}
        document |= {"at": held} if held else {}
        print(json.dumps(document, indent=2, allow_nan=False, default=str))
    elif output is None:
        scale = view.outcome.directions(reference).title
        stated = "".join(f"{name} = {value}, and " for name, value in held.items())
        heading = f"{scale}, with {stated}the other columns held fixed:"
        table = _aligned(tables.effect_rows(frame, confidence))
        print(printable("\n\n".join([heading, table, fill(" ".join(notes), 100)])))


def _card(model_path: str, output: str | None, *, as_json: bool) -> None:
    from steadfit.cli import inputs, outputs
    from steadfit.fitted.card import points
    from steadfit.tables.writing import write_table

    is_page = output is not None and output.lower().endswith((".html", ".htm"))
    outputs.check_outputs(
        {"the report" if is_page else "the card": output}, {"the model": model_path}
    )
    card = points(model := inputs.saved_model(model_path)[0])
    if output is not None and is_page:
        outputs.write_report(output, model, card, model_path, ())
    elif output is not None:
        write_table(card.to_frame(), output)
        say(f"Wrote the card to {output}.")
    if as_json:
        print(json.dumps(card.to_dict(), indent=2, allow_nan=False))
    elif output is None:
        print(printable(str(card)))
    else:
        say(" ".join(card.notes()))


def _named(text: str, names: list[str], flag: str) -> tuple[str, str]:
    """The column in COL=REST, and the rest. A column's name may itself hold an equals sign."""
    from steadfit.tables.names import find_input

    fitting = [name for name in names if text.startswith(f"{name}=")]
    name = max(fitting, key=len, default=text.partition("=")[0])
    return name if fitting else find_input(name.strip(), names, flag), text[len(name) + 1 :]


def _held(flags: list[str], names: list[str]) -> dict[str, str]:
    held = dict(_named(flag, names, "--at") for flag in flags)
    if len(held) < len(flags) or not all("=" in flag for flag in flags):
        raise InputError(f"--at gives a column one value, as in age=60; got {' '.join(flags)!r}.")
    return held


def _contrasts(flags: list[str], names: list[str]) -> dict[str, Any]:
    """Values are split like a CSV row."""
    found: dict[str, Any] = {}
    for flag in flags:
        name, rest = _named(flag, names, "--contrast")
        values = next(csv.reader([" ".join(rest.splitlines())]), [])
        if len(values) not in (1, 2):
            raise InputError(f"--contrast must be like age=50,60 or ward=north; got {flag!r}.")
        if name in found and (len(values) == 1 or isinstance(found[name], str)):
            raise InputError(f"--contrast gives {name!r} a reference category and something more.")
        found[name] = values[0] if len(values) == 1 else [*found.get(name, []), values]
    return found


def _aligned(rows: list[list[str]]) -> str:
    import pandas as pd

    return str(pd.DataFrame(rows[1:], columns=rows[0]).to_string(index=False))
