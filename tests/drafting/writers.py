"""A scripted writer that words each card faithfully, and ways to draft with it."""

import re
from pathlib import Path

from tests.support.scripts import call
from tooltrial.authoring.drafting import prompts
from tooltrial.authoring.drafting.draft import DraftReport, DraftSettings, draft
from tooltrial.records.experiment import Experiment
from tooltrial.runner.progress import Progress


def line(card, name):
    return re.search(f"(?m)^{name}: (.*)", card)[1]


def faithful(proposals=None, pick="", reading=""):
    """`proposals` has the arguments for each tool; `pick` and `reading` are its replies about any passage."""

    def script(request):
        card = request.question
        if request.tools:
            (tool,) = request.tools
            return call(tool, **proposals[tool]) if tool in (proposals or {}) else "No idea."
        if request.system == prompts.ASK.system:
            return f"What is the {line(card, 'Ask for').removeprefix('which ')}, given {line(card, 'Given')}?"
        if request.system == prompts.REQUEST.system:
            return f"Please see to this: {line(card, 'Given')}."
        if request.system == prompts.CHAT.system:
            return f"Say what {line(card, 'Word')} means, in rhyme."
        if request.system == prompts.REWORD.system:
            return f"Tell me: {card}"
        return pick if request.system == prompts.PICK.system else reading

    return script


async def drafted(model, config, *, experiment=None, **settings):
    report = DraftReport()
    given = Experiment(model_id=model.model_id, mcp_config=config, **experiment or {})
    await draft(given, DraftSettings(Path("tasks.yaml"), **settings), report, Progress())
    return report
