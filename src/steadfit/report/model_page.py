"""The report on a model: how it did on held-out or new rows, and what is inside it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pandas.api.types import is_list_like

from steadfit.auto.fit_data import TOO_FEW
from steadfit.auto.methods import METHODS
from steadfit.core.errors import InputError
from steadfit.core.wording import counted, listed, target_title
from steadfit.evaluation.comparison import Comparison
from steadfit.evaluation.evaluation import Evaluation
from steadfit.evaluation.stability import Stability
from steadfit.figures.calibration import FEWEST_SHOWN
from steadfit.figures.catalogue import FIGURES
from steadfit.figures.jackknife import CONFIDENCE
from steadfit.fitted.tolerances import hardening_of
from steadfit.fitted.view import ModelView
from steadfit.outcomes.classes import UNSEEN
from steadfit.report.blocks import Block, LeftOut, Notes, Section
from steadfit.report.cohort_section import cohort_section
from steadfit.report.hardening_section import hardening_section
from steadfit.report.model_sections import model_sections
from steadfit.report.notes import shareable
from steadfit.report.page import Page, Tile
from steadfit.report.result_sections import Results, result_sections
from steadfit.report.sample_section import sample_section

_TILE_CONSTANTS = {"guess": "training's guess", "constant": "best constant here"}
_SHAPES = {
    "linear": "A robust model that adds up one line for each column",
    "curves": "A robust model that adds up one curve for each column",
    "flexible": "A robust model that adds up a curve for each column, and a term for interactions",
}
# Settings that make another model, and that its assessment does not show.
_DECISIVE = (
    *("max_columns", "keep", "interactions", "tolerances", "tolerance_share"),
    *("distribution", "exposure"),
)


def model_page(
    model: Any,
    results: Results,
    *,
    source: str = "",
    notes: Sequence[str] = (),
    refits: Stability | None = None,
) -> Page:
    """`source` names the table, and `notes` say how it was read."""
    view = ModelView.of_predictor(model)
    if isinstance(results, Comparison):
        _check_compared(view, results)
    doubts = _shareable(results.notes, model, results) if isinstance(results, Evaluation) else []
    return Page(
        "Predicting",
        target_title(results.problem.target_names),
        _lede(model, view),
        _tiles(results),
        [*_too_few(model), *results.findings, *doubts],
        list(_parts(model, results, notes, refits)),
        source=source,
        method=view.method,
    )


def _check_compared(view: ModelView, comparison: Comparison) -> None:
    """Else the page would give one model another's figures."""
    pairs = {
        "task": (view.kind.task, comparison.problem.task),
        "method": (view.method, comparison.method),
        "shape": (view.shape, comparison.shape),
    }
    for name in filter(view.settings.__contains__, view.kind.options):
        words = view.kind.options[name].removeprefix("a ")
        pairs[words] = view.settings[name], getattr(comparison.assessment, name, None)
    for name in filter(partial(hasattr, view.prepared), _DECISIVE):
        given = comparison.settings.get(name)
        usual = getattr(type(view.prepared), name)
        pairs[name] = getattr(view.prepared, name), usual if given is None else given
    for name, (own, compared) in pairs.items():
        if _plain(own) != _plain(compared):
            raise InputError(
                f"The model's {name} is {own!r}, but the comparison's is {compared!r}. Give "
                "compare the model's settings."
            )


def _plain(setting: Any) -> Any:
    """A tuple, a list and an array of the same names are one setting."""
    is_list = is_list_like(setting) and not isinstance(setting, Mapping)
    return [*map(_plain, setting)] if is_list else setting


def _shareable(notes: Sequence[str], model: Any, results: Results) -> list[str]:
    """Those on the problem itself quote only columns and classes, apart from stray labels."""
    problem = results.problem
    names = [*problem.features, *problem.target_names, getattr(problem.groups, "name", "")]
    if any(note.startswith(UNSEEN) for note in problem.notes):
        counts = problem.target.value_counts()
        names += counts.index[counts >= FEWEST_SHOWN].tolist()
    pairs = zip(notes, shareable(notes, model, *names), strict=True)
    public = [note for note in problem.notes if not note.startswith(UNSEEN)]
    return [note if note in public else withheld for note, withheld in pairs]


def _too_few(model: Any) -> list[str]:
    return [note for note in getattr(model, "notes_", ()) if note.startswith(TOO_FEW)]


def _parts(
    model: Any, results: Results, notes: Sequence[str], refits: Stability | None
) -> Iterator[Section | LeftOut]:
    if hasattr(model, "preparation_"):
        yield cohort_section(model, results.problem)
    if isinstance(results, Comparison):
        yield from result_sections(results, sample_section(results, refits))
    else:
        reason = "They need the training rows, which a model does not hold."
        yield LeftOut("Tuned baselines, and the sample's size", reason)
        yield from result_sections(results)
    if (hardening := hardening_of(view := ModelView.of(model))) is not None:
        price = results.hardening if isinstance(results, Comparison) else None
        yield hardening_section(view, hardening, price)
    if hasattr(model, "preparation_"):
        yield from model_sections(model, results)
    else:
        reason = "They are shown for Auto models, and for those that `steadfit fit` saves."
        yield LeftOut("Effects, metric, radius and worst case", reason)
    if blocks := _data_notes(model, results, notes):
        text = (
            "Every step that prepares the columns is learned from the training rows alone, and "
            "repeated unchanged on new rows."
        )
        yield Section("data", "What was done to the data?", text, blocks)


def _lede(model: Any, view: ModelView) -> str:
    kind = METHODS[view.method].summary if view.method in METHODS else f"A {view.method}"
    pairs = [" × ".join(pair) for pair in getattr(model, "interactions_", ())]
    lede = _SHAPES.get(view.shape or "", kind)
    lede += f", and a term for {'each of ' * (len(pairs) > 1)}{listed(pairs)}." if pairs else "."
    if not hasattr(model, "preparation_"):
        return lede
    lede = f"{lede} {view.outcome.scope}".rstrip()
    trained = f"was trained on {counted(view.training.n_rows, 'row')} and " if view.training else ""
    if (adaptation := getattr(model, "adaptation_", None)) is not None:
        trained = f"was adapted to a new site with {counted(adaptation.n_rows, 'row')} and "
    return f"{lede} It {trained}reads {counted(len(view.columns), 'column')}."


def _tiles(results: Results) -> list[Tile]:
    compared, figures, tiles = isinstance(results, Comparison), results.figures, []
    baselines = {key: each.name for key, each in results.assessment.baselines.items()}
    rivals = baselines if compared else _TILE_CONSTANTS
    for name in results.assessment.headline or results.assessment.leading:
        figure, estimate = FIGURES[name], results.reported.estimates[name]
        others = [
            f"{title} {figure.format(figures[key][name])}"
            for key, title in rivals.items()
            if name in results.assessment.leading and key in figures
        ]
        beside = (" · " if compared else "\n").join(others) or figure.aim
        margin = (interval := figure.interval(estimate)) and f"{CONFIDENCE:.0%} interval {interval}"
        tiles.append(Tile(figure.title, figure.format(estimate.value), beside, margin))
    return tiles


def _data_notes(model: Any, results: Results, reading: Sequence[str]) -> list[Block]:
    table, training = list(reading), list(getattr(model, "notes_", []))
    if isinstance(results, Comparison):  # an evaluation's notes already lead the page
        table += [note for note in results.notes if note not in training]
    table = _shareable(table, model, results)
    directions = getattr(model, "monotonic_cst", None)
    if isinstance(directions, Mapping) and ModelView.of(model).shape is None:  # Auto notes say it
        training += [
            f"The score was made never to {way} as these rise: {listed(names)}."
            for sign, way in {1: "fall", -1: "rise"}.items()
            if (names := [name for name in directions if directions[name] == sign])
        ]
    training = [note for note in training if note not in _too_few(model)]
    if privileged := getattr(model, "privileged_names_", None):
        # A weight in the fit is no proof of help, so the two must not read as two verdicts.
        weights = [note for note in training if "privileged columns" in note]
        training = [note for note in training if note not in weights]
        told = f"The privileged columns ({listed(privileged)}) were offered in training only."
        proof = "the comparison above" if isinstance(results, Comparison) else "a comparison"
        advice = f"Such weights are the fit's own bets; only {proof} tests whether they help."
        training.append(" ".join([told, *weights, *[advice] * bool(weights)]))
    if (group := getattr(model, "group_name_", None)) is not None:
        training.append(f"{group!r} names the groups; it is not used to predict.")
    titled = {"This table": table, "The model and its training rows": training}
    return [Notes(title, lines) for title, lines in titled.items() if lines]
