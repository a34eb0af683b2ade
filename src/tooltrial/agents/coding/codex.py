"""Codex, through `codex exec` and its stream of JSON events."""

import asyncio
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tooltrial.agents.coding.base import NO_LIMIT_SECONDS, CodingAgent, Invocation, Setup
from tooltrial.agents.coding.program import MAX_EVENT_BYTES, Program
from tooltrial.agents.coding.transcript import Transcript
from tooltrial.agents.deployed.reported_calls import parsed_json
from tooltrial.models.openai.endpoint import OPENAI
from tooltrial.models.replies import usage_from
from tooltrial.records.trial import NoAnswer
from tooltrial.records.usage import Usage
from tooltrial.system.concurrency import first_to_end

_QUIET = ("check_for_update_on_startup", "analytics.enabled", "feedback.enabled")
# These fetch from OpenAI's own services, or would retry a dead endpoint for as long as the trial lasts.
_FEATURES_OFF = ("apps", "plugins", "unbounded_connection_retries")
_BUILTIN_FEATURES = ("shell_tool", "view_image", "image_generation", "goals", "sleep_tool")
_NOT_BUILTIN_CALLS = ("agent_message", "reasoning", "mcp_tool_call", "error", "todo_list")
_NOT_ARGUMENTS = ("id", "type", "status", "aggregated_output", "exit_code")
_STATUS = re.compile(r"status:? (\d{3})\b")
# Where a message names no status: a 400 is given as the provider's bare JSON, and some failures in Codex's own words.
_IMPLIED_STATUS = {402: re.compile(r"Quota exceeded"), 400: re.compile(r"\{|Incomplete response|.*context window")}
_TOKENS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_POLL_SECONDS = 0.1

Event = dict[str, Any]


class Codex(CodingAgent):
    executable = "codex"
    install = "npm install -g @openai/codex"
    services = {"openai": OPENAI}  # noqa: RUF012
    known_settings = (*CodingAgent.known_settings, "reasoning_effort")

    def invocation(self, setup: Setup) -> Invocation:
        features_off = (*_FEATURES_OFF, *(() if self.has_builtin_tools else _BUILTIN_FEATURES))
        may_write = setup.is_confined and self.has_builtin_tools  # its own sandbox cannot start inside ours
        provider = {"name": "ours", "base_url": setup.endpoint.url, "env_key": "OPENAI_API_KEY"}
        config: dict[str, object] = {
            "model_provider": "ours",
            **{f"model_providers.ours.{key}": value for key, value in provider.items()},
            "approval_policy": "never",
            "web_search": "disabled",
            "agents.enabled": None if self.has_builtin_tools else False,
            "shell_environment_policy.exclude": ["OPENAI_API_KEY"],
            "developer_instructions": self.arm.system_prompt or None,
            "model_reasoning_effort": self.arm.model_settings.get("reasoning_effort"),
            **dict.fromkeys([*_QUIET, *(f"features.{name}" for name in features_off)], False),
        }
        for name, url in setup.servers.items():
            server = {"url": url, "required": True, "tool_timeout_sec": NO_LIMIT_SECONDS}
            server["default_tools_approval_mode"] = "approve"
            config |= {f"mcp_servers.{name}.{key}": value for key, value in server.items()}
        args = ["exec", "--json", "--strict-config", "--skip-git-repo-check", "-m", self.model_name]
        args += ["-s", "danger-full-access" if may_write else "read-only", "-"]
        return Invocation(args, {"OPENAI_API_KEY": setup.endpoint.key}, {".codex/config.toml": _toml(config)})

    async def converse(self, program: Program, transcript: Transcript, setup: Setup) -> str:
        log = _SessionLog(transcript, setup)
        try:
            return await first_to_end(self._read_events(program, transcript, log), log.follow())
        finally:
            log.read(keep_limits=False)

    async def _read_events(self, program: Program, transcript: Transcript, log: "_SessionLog") -> str:
        answer = ""
        async for event in program.events(transcript.trial.messages[-1].text):
            log.read()
            match event:
                case {"type": "item.completed", "item": {"type": "agent_message", "text": answer}}:
                    transcript.say(answer)
                case {"type": "item.started" | "item.completed", "item": item}:
                    _read_item(item, event["type"] == "item.completed", transcript)
                case {"type": "error", "message": message}:
                    self.stop_if_fatal(_status_in(message), message)
                case {"type": "turn.failed", "error": {"message": message}}:
                    raise self.refusal(transcript, _status_in(message), message)
                case {"type": "turn.completed"}:
                    await program.stdout.read()  # its log is whole once it has ended
                    log.read()
                    transcript.book_total([_usage(event.get("usage") or {})])
                    return answer
        raise await program.broke_off()


class _SessionLog:
    """The events give only a sum of the tokens, at the very end. The log in its home has each request's."""

    def __init__(self, transcript: Transcript, setup: Setup) -> None:
        self._transcript, self._setup = transcript, setup
        self._read_up_to: dict[Path, int] = {}
        self._responses: set[str] = set()

    async def follow(self) -> str:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self.read()

    def read(self, *, keep_limits: bool = True) -> None:
        for record in self._new_records():
            match record:
                case {"type": "token_usage_record", "payload": {"response_id": id, "usage": usage}}:
                    if id not in self._responses:  # a subagent's log may begin with a copy of its parent's
                        self._responses.add(id)
                        self._transcript.turn(_usage(usage))
                case {"type": "response_item", "payload": {"type": str(kind)}} if kind.endswith("_output"):
                    if keep_limits:
                        self._keep_limits()

    def _keep_limits(self) -> None:
        """A call has its result, so another request would follow."""
        if len(self._transcript.trial.turns) >= self._setup.max_turns:
            raise NoAnswer("step_limit", f"No answer within {self._setup.max_turns} turns.")
        self._transcript.keep_budget()

    def _new_records(self) -> Iterator[Any]:
        for path in sorted(self._setup.home.glob(".codex/sessions/*/*/*/*.jsonl")):
            with suppress(OSError), open(path, "rb", opener=_open_plain_file) as file:
                file.seek(self._read_up_to.get(path, 0))
                while (line := file.readline(MAX_EVENT_BYTES)).endswith(b"\n") or len(line) == MAX_EVENT_BYTES:
                    self._read_up_to[path] = file.tell()
                    yield parsed_json(line.decode(errors="replace"))


def _open_plain_file(path: str, flags: int) -> int:
    """The agent can write in its home, and a pipe there would stop our event loop."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _read_item(item: Event, has_ended: bool, transcript: Transcript) -> None:
    transcript.heard()
    if item["type"] not in _NOT_BUILTIN_CALLS:
        args = {key: value for key, value in item.items() if key not in _NOT_ARGUMENTS}
        transcript.start_builtin(item["id"], item["type"], args)
        if has_ended:
            failed = item.get("status") in ("failed", "declined")
            transcript.end_builtin(item["id"], item.get("aggregated_output", ""), failed)


def _status_in(message: str) -> int | None:
    if found := _STATUS.search(message):
        return int(found[1])
    return next((status for status, words in _IMPLIED_STATUS.items() if words.match(message)), None)


def _usage(counts: Event) -> Usage | None:
    return usage_from(*map(counts.get, _TOKENS))


def _toml(config: dict[str, object]) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for the one character that TOML wants escaped."""
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in config.items() if value is not None)
    return "".join(lines).replace("\x7f", "\\u007f")
