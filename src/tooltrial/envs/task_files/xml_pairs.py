"""Rows of XML: each `<qa_pair>` is one, with its elements and attributes as fields."""

import re
import textwrap
from pathlib import Path
from xml.etree import ElementTree

from tooltrial.envs.task_files.field_names import field_of, folded
from tooltrial.envs.task_files.rows import Row
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

_PAIR = re.compile(r"(?i)<(\w+:)?qa[_-]?pair\b")
_DECLARATION = re.compile(r"\A(\s*+)<\?xml[^>]*>")


def holds_pairs(text: str) -> bool:
    return bool(re.match(r"\s*+<", text) and _PAIR.search(text))


def rows_of_pairs(text: str, path: Path) -> list[Row]:
    # Inside a root of ours a file needs none of its own, and can declare no entity that would multiply its size.
    body = _DECLARATION.sub(r"\1", text)
    try:
        root = ElementTree.fromstring(f"<file>{body}</file>")
    except ElementTree.ParseError as error:
        raise InputError(
            f"{path}, line {error.position[0]}: not valid XML. Close every tag, leave out any DOCTYPE, "
            "and in text write & as &amp; and < as &lt;."
        ) from None
    pairs = [element for element in root.iter() if folded(_name(element)) == "qapair"]
    rows = [_row(pair, f"{path}, qa_pair {number}", number) for number, pair in enumerate(pairs, 1)]
    inside = {child for pair in pairs for child in pair}
    for element in root.iter():
        if element not in inside and field_of(_name(element)) in ("question", "expected"):
            words = one_line(element.text or "", 40)
            raise InputError(f"{path}: the <{_name(element)}> '{words}' stands outside any <qa_pair>.")
    return rows


def _row(pair: ElementTree.Element, place: str, number: int) -> Row:
    row = Row(dict(pair.attrib), place, number, has_exact_lists=True)
    if any(text and text.strip() for text in (pair.text, *(child.tail for child in pair))):
        raise row.error("it holds text outside its <question> and <answer>.")
    for child in pair:
        name = _name(child)
        if name in row.fields:
            raise row.error(f"<{name}> is given twice.")
        if len(child) and field_of(name):
            raise row.error(f"<{name}> holds the tag <{_name(child[0])}>. In text, write < as &lt;.")
        row.fields[name] = textwrap.dedent("".join(child.itertext())).strip()
    return row


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
