"""Recognises ids that a spreadsheet took for numbers or dates, and wrote back as something else."""

import re
from collections.abc import Collection

_MONTHS = (
    "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mrz|mär|mai|okt|dez|janv|févr|mars|avr|juin|juil|août|sept|déc"
    "|ene|abr|ago|dic|gen|mag|giu|lug|set|ott|mrt|mei|maj|fev|out"
)
_SCIENTIFIC = re.compile(r"-?[0-9]([.,][0-9]+E[-+]?[0-9]+|E\+[0-9]+)", re.IGNORECASE)
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?( [AP]M)?| [AP]M)"
# Spreadsheets never write a month in capitals, so MAR-01 is an id.
_MONTH = rf"(?![A-Z]{{3}})(?i:{_MONTHS})\.?"
_MONTH_FIRST = re.compile(rf"{_MONTH}[- ][0-9]{{2}}")
_DAY = "(19|20)[0-9]{2}[-/][01]?[0-9][-/][0-3]?[0-9]|[0-3]?[0-9][/.][0-3]?[0-9][/.](19|20)[0-9]{2}"
_DATE_OR_TIME = re.compile(
    rf"[0-9]{{1,2}}(-|\. ?){_MONTH}([- ][0-9]{{2,4}})?|{_MONTH_FIRST.pattern}|([0-9]+ days?, )?{_CLOCK}"
    rf"|({_DAY})( [0-9:]+( [AP]M)?)?"
)
_DRESSED_NUMBER = re.compile(
    r"""(?:'|="|[$€£])?(?P<whole>[0-9]+|[0-9]{1,3}(?:[,.'][0-9]{3})+?)(?:[.,]0{1,2})?(?:"| ?€)?"""
)
# A spreadsheet keeps 15 digits of a number. From 12 digits on it shows 6, and saves what it shows.
_KEPT_DIGITS = 15
_SHOWN_DIGITS = 6
_LONG_DIGITS = 12


def rewritten_ids(ids: Collection[str], *, may_be_dates: bool) -> dict[str, str]:
    """Return each id that was visibly rewritten, with a phrase that says what it became."""
    found = {text: "a number in scientific notation" for text in ids if _SCIENTIFIC.fullmatch(text)}
    found |= {text: "the mark of a column that is too narrow" for text in ids if re.fullmatch("#{3,}", text)}
    found |= dict.fromkeys(_rounded(ids), "a long number that was rounded")
    if not may_be_dates:
        found |= dict.fromkeys(dates_and_times(ids), "a date or a time")
    return found | _second_spellings(set(ids))


def dates_and_times(ids: Collection[str]) -> list[str]:
    # Beside Tom-01, Jan-01 is a name.
    are_names = any(re.fullmatch("[A-Z][a-z]+[- ][0-9]{2}", text) and not _MONTH_FIRST.fullmatch(text) for text in ids)
    return [text for text in ids if _DATE_OR_TIME.fullmatch(text) and not (are_names and _MONTH_FIRST.fullmatch(text))]


def _rounded(ids: Collection[str]) -> list[str]:
    numbers = {int(text): text for text in ids if re.fullmatch(f"[1-9][0-9]{{{_LONG_DIGITS - 1},40}}", text)}
    # The first of a run of numbers may well be round.
    shown = [
        number
        for number in numbers
        if _has_only(_SHOWN_DIGITS, number) and not any(number + step in numbers for step in range(1, 10))
    ]
    too_long = [number for number in numbers if number >= 10**_KEPT_DIGITS]
    cut = [number for number in too_long if _has_only(_KEPT_DIGITS, number)]
    # One id of 16 digits in ten ends in 0 anyway, so it takes several, and far more than that share.
    if sum(len(str(number)) - _KEPT_DIGITS for number in cut) < 3 or len(cut) < 0.4 * len(too_long):
        cut = []
    return [numbers[number] for number in (*shown, *cut)]


def _has_only(digits: int, number: int) -> bool:
    """Return whether a number has only zeros after its first digits, allowing for floating-point error."""
    return len(str(number).rstrip("0")) <= digits or int(float(f"{number:.{digits}g}")) == number


def _second_spellings(ids: set[str]) -> dict[str, str]:
    """Return the ids that are a reformatted copy of another id, such as 1,234 beside 1234."""
    found = {}
    for text in ids:
        if dressed := _DRESSED_NUMBER.fullmatch(text):
            plain = re.sub("[^0-9]", "", dressed["whole"])
            if plain != text and plain in ids:
                found[text] = f"{plain} in a number format"
    garbled = {text.encode().decode("cp1252", "replace"): text for text in ids if not text.isascii()}
    found |= {text: f"{garbled[text]} with its accents garbled" for text in garbled if text in ids}
    padded = {text.lstrip("0"): text for text in sorted(ids) if re.fullmatch("0+[1-9][0-9]*", text)}
    stripped = {text: f"{padded[text]} without its leading zeros" for text in padded if text in ids}
    # One such pair may be two animals, and gets a warning as ids that look alike.
    return found | (stripped if len(stripped) > 1 else {})
