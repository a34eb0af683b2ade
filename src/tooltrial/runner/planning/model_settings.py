"""An arm's own endpoint and sampling, checked against what its model can honour."""

from collections.abc import Sequence
from typing import Any

from tooltrial.models.base import CHAT_MODEL_PREFIX
from tooltrial.models.catalog import PROVIDERS
from tooltrial.records.experiment import ArmSpec, Experiment
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import remember_secret, remember_setting

_OWN = {"base_url", "api_key", "api", "temperature", "reasoning_effort", "max_output_tokens"}
_INHERITED = {"api", "reasoning_effort"}


def model_settings(name: str, spec: ArmSpec, experiment: Experiment, model_ids: Sequence[str]) -> dict[str, Any]:
    """Without `model_ids`, the arm's agent brings its own model."""
    own = spec.model_dump(include=_OWN, exclude_none=True)
    remember_secret((spec.api_key or "").strip())
    remember_setting("base_url", spec.base_url or "")
    if own and not model_ids:
        raise InputError(f"The arm '{name}' sets {next(iter(own))}, but its agent brings its own model.")
    providers = {model_id.partition(":")[0] for model_id in model_ids}
    if len(providers) > 1 and own.keys() & {"base_url", "api_key"}:
        raise InputError(f"The base_url and api_key of the arm '{name}' can fit only one provider. Give it a model_id.")
    settings = experiment.model_dump(include=_INHERITED, exclude_none=True) | own
    for model_id in model_ids if settings else ():
        is_object = model_id.startswith(CHAT_MODEL_PREFIX)
        known = () if is_object else PROVIDERS.get(model_id.partition(":")[0]).known_settings
        if unknown := [key for key in settings if key not in known]:
            reason = ", which has settings of its own" if is_object else ""
            raise InputError(f"In the arm '{name}', {unknown[0]} does not go with the model {model_id}{reason}.")
    return settings
