"""Model ids, and the providers that they name."""

import os
import re

from tooltrial.models.base import CHAT_MODEL_PREFIX, Model, ModelSettings
from tooltrial.models.suggestions import suggestion_for
from tooltrial.system.errors import InputError, did_you_mean
from tooltrial.system.plugins import Plugins

DEFAULT_MODEL_ID = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"

PROVIDERS: Plugins[type[Model]] = Plugins(
    "provider",
    {
        "bedrock": "tooltrial.models.bedrock.model:BedrockModel",
        "openai": "tooltrial.models.openai.model:OpenAIModel",
        "local": "tooltrial.models.local.model:LocalModel",
    },
    replaceable={
        "anthropic": "tooltrial.models.anthropic:AnthropicModel",
        "google": "tooltrial.models.google:GoogleModel",
        "azure": "tooltrial.models.azure:AzureModel",
        "ollama": "tooltrial.models.ollama:OllamaModel",
    },
)

_BEDROCK_VENDORS = (
    "ai21|amazon|anthropic|cohere|deepseek|google|meta|minimax|mistral|moonshot|moonshotai|nvidia|openai|qwen"
    "|twelvelabs|writer|xai|zai"
)
_PLAIN_IDS = {
    "local": re.compile(r".*\.gguf$", re.IGNORECASE),
    "bedrock": re.compile(rf"arn:aws[\w-]*:(bedrock|sagemaker):|([a-z]+(-gov)?\.)?({_BEDROCK_VENDORS})\.[a-z]"),
    # gpt-oss has open weights, and every provider serves it.
    "openai": re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt-|codex-|o\d+($|[-:]))"),
}


def resolve_model_id(model_id: str | None) -> str:
    """The canonical `provider:name`. None stands for `$BEDROCK_MODEL_ID`, else for the local model."""
    if model_id is None:
        name = os.environ.get("BEDROCK_MODEL_ID", "").strip().removeprefix("bedrock:")
        return f"bedrock:{name}" if name else DEFAULT_MODEL_ID
    model_id = model_id.strip()
    if model_id.startswith(CHAT_MODEL_PREFIX):
        return model_id
    if model_id in ("local", "local:"):
        return DEFAULT_MODEL_ID
    prefix, colon, name = model_id.partition(":")
    # The bundled names come first, because listing the installed ones reads every package's metadata.
    if colon and (prefix in _PLAIN_IDS or prefix in PROVIDERS.names()):
        if not name.strip():
            raise InputError(f"The model id '{model_id}' names no model: write {prefix}:ID.")
        return f"{prefix}:{name.strip()}"
    for provider, pattern in _PLAIN_IDS.items():
        if pattern.match(model_id):
            return f"{provider}:{model_id}"
    raise InputError(_unclear(model_id))


def create_model(model_id: str | None, settings: ModelSettings) -> Model:
    """A model that is not yet open."""
    provider, _, name = resolve_model_id(model_id).partition(":")
    return PROVIDERS.get(provider)(name, settings)


def is_local(model_id: str) -> bool:
    provider = model_id.partition(":")[0]
    return provider in PROVIDERS.names() and PROVIDERS.get(provider).is_local


def _unclear(model_id: str) -> str:
    prefix, colon, _ = model_id.partition(":")
    providers = PROVIDERS.names()
    hint = did_you_mean(f"{prefix.lower()}:", [f"{provider}:" for provider in providers]) if colon else ""
    hint = suggestion_for(model_id) or hint
    others = "".join(f", {provider}:ID" for provider in providers if provider not in _PLAIN_IDS)
    return (
        f"Cannot tell which provider serves the model '{model_id}'.{hint} Give it a prefix: bedrock:ID, "
        f"openai:ID (also for any compatible endpoint at OPENAI_BASE_URL), local:REPO_OR_FILE{others}."
    )
