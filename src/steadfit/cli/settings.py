"""From the flags that shape a model to its parameters, spelled as the table spells things."""

from typing import Any

from steadfit.cli.console import say_notes
from steadfit.cli.flags import MethodFlags
from steadfit.cli.judgement_files import read_judgements
from steadfit.errors import InputError
from steadfit.preparation.tasks import Problem, respelled
from steadfit.tables.names import find_columns
from steadfit.wording import listed


def input_files(table: str, flags: MethodFlags) -> dict[str, str]:
    files = {"the table": table, "the pairs": flags.pairs, "the triplets": flags.triplets}
    return {role: path for role, path in files.items() if path is not None}


def model_settings(problem: Problem, flags: MethodFlags) -> tuple[dict[str, Any], list[str]]:
    """And notes on how the judgements were read, which have been said."""
    judgements, notes = read_judgements(flags.pairs, flags.triplets, problem.row_ids)
    say_notes(notes)
    classes = sorted(set(problem.target.tolist())) if problem.task == "binary" else []
    return {
        "shape": flags.shape,
        "monotonic_cst": _directions(list(problem.features), flags) or None,
        "judgements": judgements,
        "positive": flags.positive and respelled([flags.positive], classes)[0],
        "threshold": flags.threshold,
        "costs": None if flags.costs is None else parsed_costs(flags.costs),
    }, notes


def _directions(names: list[str], flags: MethodFlags) -> dict[str, int]:
    for given in [*(flags.increasing or ()), *(flags.decreasing or ())]:
        # Positions would count among the inputs here, but among all the columns elsewhere.
        if numbers := [
            part
            for part in given.split(",")
            if part.strip().isdecimal() and part.strip() not in names
        ]:
            raise InputError(
                f"--increasing and --decreasing take names, not positions; got {numbers[0]}. "
                f"The inputs are {listed(names, 40)}."
            )
    rising = find_columns(flags.increasing or (), names, "--increasing")
    falling = find_columns(flags.decreasing or (), names, "--decreasing")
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
