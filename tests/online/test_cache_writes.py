"""The conventions renamed the count of tokens written to the cache. We write the new name, and read both."""

from contextlib import nullcontext

from tests.online.support import span
from tests.online.test_assembly import CHAT, assembled
from tooltrial.agents.spans import model_span
from tooltrial.records.trial import Turn
from tooltrial.records.usage import Usage
from tooltrial.system.tracing.spans import Span


class Kept(Span):
    def __init__(self):
        self.attributes = {}

    def child(self, *_):
        return nullcontext(self)

    def set(self, attributes):
        self.attributes |= {name: value for name, value in attributes.items() if value is not None}


def test_our_own_span_is_read_back_with_its_provider_and_its_cache_writes():
    kept = Kept()
    turn = Turn(model="google:gemini-3.5-flash", usage=Usage(input_tokens=9, output_tokens=1, cache_write_tokens=5))
    with model_span(kept, "", [], turn):
        pass
    assert kept.attributes["gen_ai.usage.cache_write.input_tokens"] == 5
    _, trial = assembled([span(1, 1, None, kept.attributes)])
    assert (trial.model, trial.usage) == (turn.model, turn.usage)


def test_the_earlier_name_is_still_read():
    _, trial = assembled([span(1, 1, None, CHAT | {"gen_ai.usage.cache_creation.input_tokens": 5})])
    assert trial.usage.cache_write_tokens == 5
