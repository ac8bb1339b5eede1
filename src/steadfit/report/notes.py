"""Notes that are fit for a page, which gets passed on."""

from collections.abc import Iterable
from typing import Any

from steadfit.fitted.view import ModelView
from steadfit.preparation.quotations import without_lone_cells


def shareable(notes: Iterable[str], model: Any, *names: Any) -> list[str]:
    """Whatever a note quotes is withheld, unless the model holds it or it is among `names`."""
    view = ModelView.of(model)
    public = [*names, *getattr(model, "classes_", ()), *getattr(model, "privileged_names_", ())]
    public += [*getattr(view.first, "feature_names_in_", ()), getattr(model, "group_name_", "")]
    if view.prepared is not None:
        for encoding in [*view.prepared.preparation_.encodings_, *view.exposures]:
            public += [encoding.name, encoding.notation.unit, *getattr(encoding, "categories", ())]
    if view.training is not None:
        target = view.training.target_name
        public += target if isinstance(target, list) else [target]
    return without_lone_cells(notes, {*map(str, public)}.__contains__)
