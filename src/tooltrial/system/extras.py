"""Optional dependencies."""

from importlib.util import find_spec

from tooltrial.system.errors import InputError


def require_extra(extra: str, *modules: str, purpose: str) -> None:
    """Refuse, with the install command, unless every module of the extra can be imported."""
    for module in modules:
        try:
            found = find_spec(module) is not None
        except ModuleNotFoundError:
            found = False
        if not found:
            raise InputError(
                f"{purpose} needs the '{extra}' extra. In your tooltrial clone, run: pip install '.[{extra}]' "
                f"(where tooltrial is a tool of its own: uv tool install '.[{extra}]', with any other extras it has)"
            )
