"""Units of measurement, as they follow a number or stand below a column's name."""

import re
import unicodedata
from functools import lru_cache

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽])"
POWERS = "powers of ten"

_METRIC = r"[kMGdcmμunpf]?(?:g|m|l|s|mol|Eq|I?U|kat|Pa|Hz|W|Wh|J|V|A|N|B|cal|bar|Gy|Sv|osm)"
_WORDS = (
    r"(?:sec|second|min|minute|hr|hour|day|wk|week|mo|month|yr|year|lb|pound|ounce|inch|mile|"
    r"gram|kilogram|met(?:er|re)|lit(?:er|re)|ton|tonne|count|cell|unit|point|degree|beat)s?|"
    r"h|d|y|t|K|M|oz|in|inches|ft|feet|yd|mi|ha|mph|kph|mmHg|cmH2O|psi|atm|bpm|rpm|ppm|ppb|dB|"
    r"mcg|cc|percent|ratio|score|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł"
)
# After a slash anything may follow, as in mL/min/1.73m2.
_UNIT = re.compile(
    rf"(?:[%‰]|°[CF]?|{CURRENCY}|(?:{_METRIC}|{_WORDS})(?:\^?[23])?|[x×]? ?10[\^*E]?\d+(?=/)|(?=/))"
    r"(?:[/·][\w.^ ]+)*",
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def is_unit(text: str) -> bool:
    plain = unicodedata.normalize("NFKC", text)
    return text == POWERS or bool(plain and _UNIT.fullmatch(plain))


def is_usual_unit(suffix: str) -> bool:
    """A lone letter, as in 1a or 2 B, is more often part of a code; 5 g and 2 m are not."""
    if suffix.strip().isalpha() and len(suffix.strip()) == 1:
        return suffix in (" g", " m", " l", " L", " s", " h")
    return is_unit(suffix)


def is_currency(unit: str) -> bool:
    return re.fullmatch(CURRENCY, unit) is not None


def unit_key(unit: str) -> str:
    """What 'ml' shares with 'mL', and 'year' with 'years'."""
    key = unit.strip().casefold()
    return key.removesuffix("s") if len(key) > 3 else key
