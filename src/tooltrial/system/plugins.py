"""Named things that are loaded on first use, ours or another package's."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

from tooltrial.system.errors import InputError, describe, did_you_mean

T = TypeVar("T")


class Plugins(Generic[T]):
    """Maps names to `module:object`; the entry point group `tooltrial.<kind>s` adds more."""

    def __init__(self, kind: str, bundled: dict[str, str], replaceable: dict[str, str] | None = None) -> None:
        """`replaceable` names were bundled only later, so a plug-in that has one keeps it."""
        self.kind = kind
        self._bundled = bundled
        self._replaceable = replaceable or {}
        self._loaded: dict[str, T] = {}

    def names(self) -> list[str]:
        return list(self._targets())

    def is_bundled(self, name: str) -> bool:
        return name in self._bundled

    def get(self, name: str) -> T:
        if name not in self._loaded:
            self._loaded[name] = cast(T, self._load(name))
        return self._loaded[name]

    def _targets(self) -> dict[str, str]:
        installed = {point.name: point.value for point in entry_points(group=f"tooltrial.{self.kind}s")}
        return self._bundled | self._replaceable | installed | self._bundled

    def _load(self, name: str) -> object:
        if name in self._bundled:
            return resolve_name(self._bundled[name])
        targets = self._targets()
        if name not in targets:
            raise InputError(
                f"No {self.kind} is named '{name}'.{did_you_mean(name, targets)} Known: {', '.join(targets)}."
            )
        try:
            return resolve_name(targets[name])
        except Exception as error:
            raise InputError(f"The {self.kind} '{name}' ({targets[name]}) failed to load: {describe(error)}") from error
