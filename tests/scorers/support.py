from tooltrial.eval_functions.answers.scorers import match_answer
from tooltrial.eval_functions.base import JudgeReply
from tooltrial.records.task import Task
from tooltrial.records.trial import ToolCall, Trial
from tooltrial.records.usage import Spend, Usage


def task(question="What is it?", **labels):
    return Task(id="t", question=question, **labels)


def grade(expected, answer, question="What is it?", **labels):
    return match_answer(task(question, expected=expected, **labels), answer)


def call(tool, args=None, **fields):
    return ToolCall(tool=tool, args=args or {}, **{"status": "ok", "server": "math", "alias": tool} | fields)


def trial(*calls, answer="Done.", **fields):
    defaults = {"task_id": "t", "arm": "mcp", "model": "scripted", "end": "answered"}
    return Trial(calls=list(calls), answer=answer, **defaults | fields)


class ScriptedJudge:
    model_id = "scripted"
    spend = Spend(model="scripted", usage=Usage(input_tokens=90, output_tokens=9), cost_usd=0.001)

    def __init__(self, text=None, error=None):
        self.reply = JudgeReply(text, error, [self.spend])
        self.questions = []

    async def ask(self, system, prompt):
        self.questions.append((system, prompt))
        return self.reply
