"""Small pieces of English that notes, verdicts and reports share."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def listed(names: Iterable[object], limit: int = 8) -> str:
    """'a', 'b' and 'c', cut short after `limit` names."""
    words = [repr(name) for name in names]
    if len(words) > limit:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return joined(words)


def joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
