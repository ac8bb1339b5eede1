"""How a user answers that a column which looks like a mistake is right as it stands.

The answer rides on the pandas object, so that it reaches every fold and every process.
"""

from collections.abc import Hashable
from typing import Any

from steadfit.core.wording import option, option_style

TRUST = "trust"


def trusted_names(data: Any) -> list[Hashable]:
    names = getattr(data, "attrs", {}).get(TRUST, [])
    return [names] if isinstance(names, str) else list(names)


def how_to_trust(name: Hashable, holder: str) -> str:
    """`holder` is the frame or series, as a Python message calls it."""
    if option_style.get(None):
        return option(TRUST, [name])
    return f"{holder}.attrs[{TRUST!r}] = [{name!r}]"


def holder_of(y: Any) -> str:
    """For a target that was given by itself. An array has no `attrs`."""
    if hasattr(y, "attrs"):
        return "y"
    has_parts = getattr(getattr(y, "dtype", None), "names", None) or getattr(y, "ndim", 1) > 1
    return f"y = pd.{'DataFrame' if has_parts else 'Series'}(y); y"
