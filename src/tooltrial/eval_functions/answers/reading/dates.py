"""Dates, in the orders in which people write them."""

import re

MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
)  # fmt: skip

_MONTH = rf"(?:{'|'.join(MONTHS)}|(?:{'|'.join(month[:3] for month in MONTHS)}|sept)\.?)(?![a-z])"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_NUMERIC_MONTH = r"(?:1[0-2]|0?[1-9])"
_YEAR = r"[12]\d{3}|(?<=/)\d\d"
_ORDINAL = r"(?:st|nd|rd|th)?"
_FORMS = [
    rf"(?P<year0>\d{{4}})[-/.](?P<month0>{_NUMERIC_MONTH})[-/.](?P<day0>{_DAY})(?:T[\d:]{{5,8}}Z?)?",
    rf"(?P<year1>\d{{4}}) ?年 ?(?P<month1>{_NUMERIC_MONTH}) ?月(?: ?(?P<day1>{_DAY}) ?[日号])?",
    rf"(?P<month2>{_NUMERIC_MONTH}) ?月 ?(?P<day2>{_DAY}) ?[日号]",
    rf"(?P<day3>{_DAY}){_ORDINAL} (?:of )?(?P<month3>(?!may [a-z]){_MONTH})(?: ?,? (?P<year3>\d{{4}}))?",
    rf"(?P<month4>{_MONTH}) (?:the )?(?P<day4>{_DAY}){_ORDINAL}(?![a-z]|[.,]\d{{1,3}}\b)(?: ?,? ?(?P<year4>\d{{4}}))?",
    rf"(?P<month5>{_MONTH}),? (?:of )?(?P<year5>[12]\d{{3}})",
    rf"(?P<day8>{_DAY})[-/](?P<month8>{_MONTH})[-/](?P<year8>\d\d(?:\d\d)?)",
    # With slashes, the month is first unless the first number is too large for one.
    rf"(?P<month6>{_NUMERIC_MONTH})[-/](?P<day6>{_DAY})[-/](?P<year6>{_YEAR})",
    rf"(?P<day7>{_DAY})[-/.](?P<month7>{_NUMERIC_MONTH})[-/.](?P<year7>{_YEAR})",
]
DATE = re.compile(rf"(?<![a-z\d])(?=[\dadfjmnos])(?:{'|'.join(_FORMS)})(?!\d)", re.IGNORECASE | re.ASCII)
_WITH_SLASHES = re.compile(rf"(?<![\d/-])({_DAY})[-/]({_NUMERIC_MONTH})[-/]({_YEAR})(?!\d)")


def in_order_of(labels: list[str], text: str) -> str:
    """Beside a label such as 03.04.2024, a date with slashes has its day first too."""
    if any(re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", label) for label in labels):
        return _WITH_SLASHES.sub(lambda date: f"{date[1]}-{MONTHS[int(date[2]) - 1]}-{date[3]}", text)
    return text


def read_date(match: re.Match[str]) -> tuple[int, int, int]:
    """The year, month and day that DATE matched, with 0 for a part that it lacks."""
    parts = {name[:-1]: text for name, text in match.groupdict().items() if text}
    month, year = parts["month"].casefold()[:3], parts.get("year", "0")
    return (
        int(year) + (0 if len(year) != 2 else 2000 if int(year) < 69 else 1900),  # as strptime reads two digits
        int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month) + 1,
        int(parts.get("day", 0)),
    )
