"""Results as text, or as JSON, on stdout."""

import json
from collections.abc import Sequence

from steadfit.cli.console import printable
from steadfit.evaluation.comparison import Comparison
from steadfit.evaluation.evaluation import Evaluation
from steadfit.evaluation.text import comparison_text, evaluation_text


def print_json(results: Comparison | Evaluation, reading_notes: Sequence[str]) -> None:
    document = results.to_dict()
    document["notes"] = list(dict.fromkeys([*reading_notes, *document["notes"]]))
    print(json.dumps(document, indent=2, allow_nan=False))


def print_evaluation(evaluation: Evaluation) -> None:
    print(printable(evaluation_text(evaluation)))


def print_comparison(comparison: Comparison) -> None:
    print(printable(comparison_text(comparison)))
