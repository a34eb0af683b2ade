"""Any agent that speaks the Agent Client Protocol. Its turns and tokens come from the relay to its model."""

import json
import re
import shlex
from pathlib import Path

from tooltrial.agents.coding.base import CodingAgent, Invocation, Setup
from tooltrial.agents.coding.metered_relay import MeteredRelay
from tooltrial.agents.coding.program import Program
from tooltrial.agents.coding.relay import Relay
from tooltrial.agents.coding.site import open_site
from tooltrial.agents.coding.transcript import Transcript
from tooltrial.models.anthropic import ANTHROPIC
from tooltrial.models.google import GOOGLE
from tooltrial.models.openai.endpoint import OPENAI
from tooltrial.records.arm import Arm
from tooltrial.system.errors import InputError
from tooltrial.system.extras import require_extra

_VARIABLES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_MODEL"),
    "google": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "GEMINI_MODEL"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"),
}
# Gemini CLI starts no server in a folder that it does not trust, and would start itself twice.
_FOR_GEMINI = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "1"}
_GEMINI_QUIET = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}


class AcpAgent(CodingAgent):
    install = "see its maker's guide. For Gemini CLI: npm install -g @google/gemini-cli"
    services = {"anthropic": ANTHROPIC, "google": GOOGLE, "openai": OPENAI}  # noqa: RUF012
    is_always_relayed = wraps_bare_values = True

    def __init__(self, arm: Arm) -> None:
        super().__init__(arm)
        require_extra("acp", "acp", purpose="An acp: agent")
        if not self.has_builtin_tools:
            raise InputError("builtin_tools does not go with an acp: agent: the protocol cannot turn them off.")
        try:
            self.executable, *words = shlex.split(arm.agent_options["command"])
        except ValueError:
            raise InputError("Write a whole command after acp:, such as --agent 'acp:gemini --acp'.") from None
        self._args = [_anchored(word).replace("{model}", self.model_name) for word in words]

    def relay(self, transcript: Transcript, max_turns: int) -> Relay:
        return MeteredRelay(self._endpoint, transcript, max_turns)

    def invocation(self, setup: Setup) -> Invocation:
        url, key, model = _VARIABLES[self.provider]
        key = "ANTHROPIC_AUTH_TOKEN" if setup.endpoint.key_source == "ANTHROPIC_AUTH_TOKEN" else key
        return self._invocation({url: setup.endpoint.url, key: setup.endpoint.key, model: self.model_name})

    async def converse(self, program: Program, transcript: Transcript, setup: Setup) -> str:
        from tooltrial.agents.coding.acp_session import Session

        # The protocol's stable part has no system prompt.
        prompt = "\n\n".join(filter(None, (transcript.trial.messages[-1].text, self.arm.system_prompt)))
        return await Session(program, transcript, setup).ask(prompt)

    async def _version(self) -> str:
        """As the agent gives it in its greeting, which also shows that it speaks the protocol."""
        from tooltrial.agents.coding.acp_session import version_of

        async with open_site() as site, self._started(site, self._invocation({}), []) as program:
            return await version_of(program, needs_http=bool(self.arm.servers))

    def _invocation(self, env: dict[str, str]) -> Invocation:
        return Invocation(self._args, env | _FOR_GEMINI, {".gemini/settings.json": json.dumps(_GEMINI_QUIET)})


def _anchored(word: str) -> str:
    """The program starts in a fresh folder, where a file of the user's has no relative path."""
    return str(Path(word).absolute()) if re.fullmatch(r"[\w./ -]{1,255}", word) and Path(word).is_file() else word
