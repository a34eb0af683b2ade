"""Writes report.html. The figures are rendered here; the page's scripts only draw, filter and unpack."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tooltrial.records.run_folder import RunFolder
from tooltrial.report import numbers
from tooltrial.report.summary.model import Summary
from tooltrial.report.views.html import arms, conditions, faults, provenance, verdict, versions
from tooltrial.report.views.html.packing import packed_trials, text_limit
from tooltrial.report.views.html.tables import Table
from tooltrial.system.terminal import printable

if TYPE_CHECKING:
    from jinja2 import Template

_HERE = Path(__file__).parent
_SCRIPTS = ("dom", "store", "route", "charts", "matching", "task-list", "task-view", "keys", "main")
_STYLES = ("base", "figures", "trials", "narrow", "print")
_MINUS = re.compile(r"(?<![^\s(])-(?=\$?\d)")


def write_html(folder: RunFolder, summary: Summary, path: Path) -> None:
    """Streams the trials, so that memory does not grow with their traces."""
    pieces = _template().generate(
        summary=summary,
        verdict=verdict.first_screen(summary),
        run=provenance.of_run(folder, summary),
        sections=_sections(summary),
        text_limit=numbers.count(text_limit(summary)),
        blocks=packed_trials(folder, summary),
    )
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(pieces)


def _sections(summary: Summary) -> dict[str, list[Table]]:
    """A table without rows is dropped, and so is a section without tables."""
    sections = {
        "Changes": versions.changes(summary),
        "Pairs": [verdict.overheads(summary), verdict.paired_counts(summary)],
        "Arms": [arms.side_by_side(summary)],
        "Crowd": [*conditions.curves(summary), conditions.distractors(summary), conditions.searches(summary)],
        "Faults": [conditions.faults(summary)],
        "Cost": [arms.accuracy_against_cost(summary), arms.definition_tokens(summary)],
        "Time": [arms.time_in_parts(summary)],
        "Groups": [arms.groups(summary)],
        "Tools": [faults.servers(summary), faults.tools(summary)],
        "Failures": [faults.causes(summary), faults.failed_turns(summary), faults.confusions(summary)],
    }
    shown = {name: [table for table in tables if table.rows and summary.trials] for name, tables in sections.items()}
    return {name: tables for name, tables in shown.items() if tables}


@cache
def _template() -> "Template":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_spell_out_controls,
    )
    environment.filters["minus"] = lambda text: _MINUS.sub("−", text)
    script = _script()
    environment.globals.update(
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        style=Markup("\n".join(_read(f"styles/{name}.css") for name in _STYLES)),
    )
    return environment.get_template("page.html")


def _spell_out_controls(value: object) -> object:
    """So that no direction override in a name can turn the figures beside it round. Markup is ours, and passes."""
    return printable(value) if type(value) is str else value


def _script() -> str:
    library = f"/*\n{_read('vendor/LICENSE')}*/\n{_read('vendor/d3.min.js')}"
    return "\n".join([library, *(_read(f"scripts/{name}.js") for name in _SCRIPTS)])


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
