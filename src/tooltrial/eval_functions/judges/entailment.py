"""`local-nli`: a second opinion on text labels, from an entailment model on this machine."""

import asyncio
import re
from functools import lru_cache
from pathlib import Path

from tooltrial.eval_functions.answers.matching import NO_TEXT, layout_of, match_answer, sort_labels
from tooltrial.eval_functions.answers.reading.layout import REFUSAL
from tooltrial.eval_functions.answers.reading.tokens import read_tokens
from tooltrial.eval_functions.base import Judge, JudgeReply
from tooltrial.eval_functions.wording import shorten
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import RunError, describe
from tooltrial.system.extras import require_extra

LOCAL_NLI = "local-nli"
REPOSITORY, REVISION = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
_THRESHOLD = 0.3
_MAX_LABELS = 10
_QUESTION_WIDTH, _ANSWER_WIDTH = 300, 1000
_ITEM = r"[^\s,;/]++(?: (?!and )[^\s,;/]++)?+"
# To the model, a list implies each of its items.
_CANDIDATES = re.compile(rf"(?i)\b(?:or|maybe|perhaps)\b|^• {_ITEM}$|^{_ITEM}(?:(?:,? and|[,;]| ?/) ?{_ITEM})+$")


class EntailmentJudge:
    model_id = LOCAL_NLI
    refusal: str | None = None

    def __init__(self) -> None:
        """Downloads the model on first use, and loads it: call this off the event loop."""
        require_extra("nli", "tokenizers", "safetensors", "huggingface_hub", purpose=f"The judge {LOCAL_NLI}")
        from tooltrial.eval_functions.judges.deberta import FILES, Deberta

        self._entailment = lru_cache(maxsize=4096)(Deberta(_download(FILES)).entailment)
        self._turn = asyncio.Lock()

    async def ask(self, system: str, prompt: str) -> JudgeReply:
        """The reply is the probability that the first text implies the second."""
        async with self._turn:
            return JudgeReply(str(await in_thread(lambda: self._entailment(system, prompt))))


def _download(files: list[str]) -> Path:
    from huggingface_hub import hf_hub_download

    try:  # at a fixed revision, a file that is cached needs no network
        paths = [hf_hub_download(REPOSITORY, file, revision=REVISION) for file in files]
    except Exception as error:
        raise RunError(f"Could not download {REPOSITORY} for {LOCAL_NLI}: {shorten(describe(error), 200)}") from error
    return Path(paths[0]).parent


async def second_opinion(task: Task, answer: str, judge: Judge) -> Score:
    """The matcher's score, unless that found no text label and the answer implies one."""
    score = match_answer(task, answer)
    labels = sort_labels(task)[2][:_MAX_LABELS]
    if score.value or not labels or not score.reason.startswith(NO_TEXT):
        return score
    layout = layout_of(answer)
    sentences = layout.marked or layout.prose or layout.results
    said = " ".join(text for text in sentences if not (REFUSAL.search(text) or _CANDIDATES.search(text)))
    if not said:
        return score
    question, said = task.question[-_QUESTION_WIDTH:], said[:_ANSWER_WIDTH]
    # The model is careless with numbers, so those of a label must be there.
    for label in (label for label in labels if _numbers(label) <= _numbers(said)):
        reply = await judge.ask(f"Question: {question} Answer: {said}", f"Question: {question} Answer: {label}")
        if reply.text is None:
            return Score(value=None, reason=f"The judge failed: {reply.error}")
        if (probability := float(reply.text)) >= _THRESHOLD:
            reason = f'The answer implies "{shorten(label)}", with a probability of {probability:.2f}.'
            return Score(value=True, reason=reason, read_from=score.read_from)
    return score.model_copy(update={"doubtful": False, "reason": f"{score.reason} It implies none either."})


def _numbers(text: str) -> set[str]:
    return {token.key for token in read_tokens(text) if token.is_number}
