"""Turns `--set provider=a,b` and `--set detail=a,b` into one server for each combination."""

from collections.abc import Mapping
from itertools import product

from tooltrial.records.tools import ARM_MODEL, ServerSpec
from tooltrial.servers.search.settings import LOCAL, SearchSettings
from tooltrial.system.errors import InputError

REGISTRY = "tooltrial.servers.search.server:build"
_LISTS = ("provider", "detail")


def server_variants(settings: Mapping[str, str]) -> dict[str, ServerSpec]:
    """By the values that tell them apart, such as `brave` or `exa+full`. A lone server has the name ""."""
    choices = {key: _choices(key, settings[key]) for key in _LISTS if key in settings}
    variants, parsed = {}, []
    for values in product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        name = "+".join(value for key, value in chosen.items() if len(choices[key]) > 1)
        parsed.append(one := SearchSettings.parse({**settings, **chosen}))
        model = (one.model or ARM_MODEL) if one.detail == "summary" else None
        variants[name] = ServerSpec(name="search", registry=REGISTRY, settings={**settings, **chosen}, model=model)
    _refuse_misplaced(parsed)
    return variants


def _choices(key: str, text: str) -> list[str]:
    values = [value.strip().lower() for value in text.split(",")]
    if len(set(values)) < len(values):
        raise InputError(f"Name each {key} once.")
    return values


def _refuse_misplaced(variants: list[SearchSettings]) -> None:
    providers = {variant.provider for variant in variants}
    hosted, shared = providers - {LOCAL}, variants[0]
    if shared.base_url and len(hosted) > 1:
        raise InputError(
            "One base_url would get the keys of several providers. Set each one's variable, such as BRAVE_API_URL."
        )
    if shared.base_url and not hosted:
        raise InputError("The setting base_url is for a hosted provider: add --set provider=NAME.")
    if shared.corpus and LOCAL not in providers:
        raise InputError("The setting corpus is for the provider local, which this run does not use.")
