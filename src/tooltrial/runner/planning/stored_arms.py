"""What a resumed run keeps of its stored arms, where a later release would choose otherwise."""

from collections.abc import Iterator, Sequence

from tooltrial.agents.few_shot import with_ids_of
from tooltrial.models.base import CHAT_MODEL_PREFIX
from tooltrial.models.hosted import CLAUDE_OUTPUT_TOKENS
from tooltrial.records.arm import Arm, ArmInfo

_LATER_DEFAULTS = {"api": "responses", "max_output_tokens": CLAUDE_OUTPUT_TOKENS}


def as_it_began(arm: Arm, stored: Sequence[ArmInfo]) -> Arm:
    old = next((info for info in stored if info.arm.name == arm.name), None)
    if old is None:
        return arm
    kept = {"examples": with_ids_of(old.arm.examples, arm.examples), "text_only": old.ran_text_only}
    return arm.model_copy(update=kept)


def same_sampling(old: ArmInfo, new: ArmInfo) -> bool:
    return old.sampling | _unrecorded(old, new) == new.sampling


def new_default_warnings(old: Sequence[ArmInfo], new: Sequence[ArmInfo]) -> Iterator[str]:
    stored = {info.arm.name: info for info in old}
    for info in new:
        for name, value in _unrecorded(stored[info.arm.name], info).items():
            yield (
                f"The arm '{info.arm.name}' was resumed with {name} = {value}, which its run had not recorded. "
                "Earlier trials may have run without it."
            )


def _unrecorded(old: ArmInfo, new: ArmInfo) -> dict[str, object]:
    """Our own choices, in a run from before they were recorded."""
    if "model_settings" in old.arm.model_fields_set:
        return {}
    added = new.sampling.keys() - old.sampling.keys() - new.arm.model_settings.keys()
    is_object = new.arm.model.startswith(CHAT_MODEL_PREFIX)  # more of a chat model's own settings are read now
    return {
        name: new.sampling[name]
        for name, default in _LATER_DEFAULTS.items()
        if name in added and (is_object or new.sampling[name] == default)
    }
