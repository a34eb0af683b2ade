"""Dates, in the orders in which people write them."""

import re
from typing import NamedTuple

MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
)  # fmt: skip

_MONTH = rf"(?:{'|'.join(MONTHS)}|(?:{'|'.join(month[:3] for month in MONTHS)}|sept)\.?)(?![a-z])"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_NUMERIC_MONTH = r"(?:1[0-2]|0?[1-9])"
_ORDINAL = r"(?:st|nd|rd|th)?"
_FORMS = [
    rf"(?P<year0>\d{{4}})[-/.](?P<month0>{_NUMERIC_MONTH})[-/.](?P<day0>{_DAY})(?:T[\d:]{{5,8}}Z?)?",
    rf"(?P<year1>\d{{4}}) ?年 ?(?P<month1>{_NUMERIC_MONTH}) ?月(?: ?(?P<day1>{_DAY}) ?[日号])?",
    rf"(?P<month2>{_NUMERIC_MONTH}) ?月 ?(?P<day2>{_DAY}) ?[日号]",
    rf"(?P<day3>{_DAY}){_ORDINAL} (?:of )?(?P<month3>(?!may [a-z]){_MONTH})(?: ?,? (?P<year3>\d{{4}}))?",
    rf"(?P<month4>{_MONTH}) (?:the )?(?P<day4>{_DAY}){_ORDINAL}(?![a-z]|[.,]\d{{1,3}}\b)(?: ?,? ?(?P<year4>\d{{4}}))?",
    rf"(?P<month5>{_MONTH}),? (?:of )?(?P<year5>[12]\d{{3}})",
    # With slashes, the month is first unless the first number is too large for one.
    rf"(?P<month6>{_NUMERIC_MONTH})/(?P<day6>{_DAY})/(?P<year6>[12]\d{{3}})",
    rf"(?P<day7>{_DAY})[/.](?P<month7>{_NUMERIC_MONTH})[/.](?P<year7>[12]\d{{3}})",
]
DATE = re.compile(rf"(?<![a-z\d])(?:{'|'.join(_FORMS)})(?!\d)", re.IGNORECASE)


class Date(NamedTuple):
    year: int | None
    month: int
    day: int | None


def read_date(match: re.Match[str]) -> Date:
    """The date that DATE matched."""
    parts = {name[:-1]: text for name, text in match.groupdict().items() if text}
    month = parts["month"].casefold()[:3]
    return Date(
        year=int(parts["year"]) if "year" in parts else None,
        month=int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month) + 1,
        day=int(parts["day"]) if "day" in parts else None,
    )
