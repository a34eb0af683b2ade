"""Runs a user's LangGraph graph, and records its turns and calls as they happen, so that a cut loses none."""

import threading
import time
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import LLMResult
from langgraph.graph.state import CompiledStateGraph

from tooltrial.agents.deployed.replies import read_answer, read_calls
from tooltrial.agents.deployed.reported_calls import as_data, conversation, reported_call, result_text
from tooltrial.agents.deployed.shapes import ABSENT, filled, history_of, question_of, value_at, why_request_forgets
from tooltrial.agents.episode import Episode
from tooltrial.models.langchain.messages import usage_of
from tooltrial.models.prices import cost_of, warm_prices
from tooltrial.records.experiment import AgentSpec
from tooltrial.records.trial import ToolCall, Turn
from tooltrial.system.errors import InputError, describe

_PROVIDERS = {"amazon_bedrock": "bedrock", "google_genai": "google"}


class GraphRunner:
    def __init__(self, graph: Any, spec: AgentSpec) -> None:
        self._graph = graph
        self._spec = spec
        keys = [key for key in getattr(graph, "channels", ["messages"]) if not key.startswith(("__", "branch:"))]
        self._input_key = next((key for key in ("messages", "input", "question") if key in keys), None)
        if spec.request is None and self._input_key is None:
            raise InputError(
                f"The state of {spec.target} has no 'messages', 'input' or 'question'. Set the agent's request in the "
                'experiment file, such as request: {my_key: "{question}"}.'
            )
        warm_prices("openai:gpt-4o")  # loads the price list

    def why_no_conversation(self, *, with_history: bool) -> str | None:
        if self._graph.checkpointer and not with_history:
            return None
        if self._spec.request is None and self._input_key == "messages":
            return None
        why = why_request_forgets(self._spec, with_history=with_history)
        return why and f"its graph is not sent 'messages'{'' if with_history else ', has no checkpointer'}, and {why}"

    async def run(self, episode: Episode) -> str:
        trial, recorder = episode.trial, _Recorder(episode)
        config = {
            "recursion_limit": episode.recursions,
            "callbacks": [recorder],
            "configurable": {"thread_id": trial.id},  # a graph with a checkpointer starts afresh
        }
        state, answer, goes_on = None, None, bool(episode.history or episode.earlier)
        try:
            async for state in self._graph.astream(self._input(episode), config, stream_mode="values"):
                if goes_on:
                    recorder.pass_over(self._earlier_in(state))
                    goes_on = False
                recorder.read_state(state)
            answer = self._final_answer(state, recorder, episode)
            if episode.session is not None:
                episode.session["messages"] = _messages_in(state)
            return answer
        finally:
            recorder.stop()
            trial.messages += conversation(trial.calls, answer)

    def _input(self, episode: Episode) -> Any:
        if self._spec.request is not None:
            return filled(self._spec.request, episode)
        question = question_of(episode)
        if self._input_key != "messages":
            return {self._input_key: question}
        return {"messages": [*self._forgotten(episode), HumanMessage(question)]}

    def _forgotten(self, episode: Episode) -> list[Any]:
        """Without a checkpointer it gets its last state's messages back, unless those are only its reply."""
        if episode.earlier and self._graph.checkpointer:
            return []
        kept = convert_to_messages((episode.session or {}).get("messages", []))
        return kept if any(isinstance(one, HumanMessage) for one in kept) else convert_to_messages(history_of(episode))

    def _earlier_in(self, first_state: Any) -> list[Any]:
        """A state graph first shows its input, with all that it remembers. Any other shows only its output."""
        items = _messages_in(first_state)
        if isinstance(self._graph, CompiledStateGraph):
            return items
        asked = [place for place, one in enumerate(convert_to_messages(items)) if isinstance(one, HumanMessage)]
        return items[: max(asked, default=0)]

    def _final_answer(self, state: Any, recorder: "_Recorder", episode: Episode) -> str:
        data = as_data(state)
        if not episode.trial.calls:
            read_calls(data, self._spec, episode)
        has_own_place = self._spec.output_path != "output" or value_at(data, "output") not in (ABSENT, None)
        return read_answer(data, self._spec) if has_own_place or recorder.answer is None else recorder.answer


def _messages_in(state: Any) -> list[Any]:
    items = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    return items if isinstance(items, list) else []


def _identity(message: object) -> object:
    return getattr(message, "id", None) or id(message)


class _Recorder(BaseCallbackHandler):
    """Callbacks see every model and tool that ran, in subgraphs too. The state's messages add what has no callback."""

    run_inline = True

    def __init__(self, episode: Episode) -> None:
        self.answer: str | None = None
        self._episode = episode
        self._trial = episode.trial
        self._lock = threading.Lock()  # a blocking node reports from its own thread
        self._has_stopped = False
        self._has_model_callbacks = False
        self._turns: dict[UUID, tuple[Turn, float]] = {}
        self._running: dict[UUID, tuple[ToolCall, float]] = {}
        self._unsettled: dict[str, ToolCall] = {}
        self._settled_early: set[str] = set()
        self._seen: dict[object, object] = {}
        self._steps = 0

    def stop(self) -> None:
        """A thread that outlives its trial must not change the record."""
        with self._lock:
            self._has_stopped = True
            self._turns.clear()
            self._running.clear()

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **details: Any) -> None:
        labels = details.get("metadata") or {}
        provider = labels.get("ls_provider", "")
        turn = Turn(model=f"{_PROVIDERS.get(provider, provider)}:{labels.get('ls_model_name', '')}".strip(":"))
        with self._lock:
            if not self._has_stopped:
                self._has_model_callbacks = True
                self._steps += 1
                self._turns[run_id] = turn, time.perf_counter()
                self._trial.turns.append(turn)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        with self._lock:
            if started := self._turns.pop(run_id, None):
                turn = started[0]
                turn.seconds = time.perf_counter() - started[1]
                turn.usage = usage_of(getattr(response.generations[0][0], "message", None))
                turn.cost_usd = cost_of(turn.model, turn.usage, self._episode.prices)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **details: Any) -> None:
        with self._lock:
            if self._has_stopped or details.get("parent_run_id") in self._running:  # a tool's own business
                return
            name, arguments = serialized.get("name", ""), as_data(details.get("inputs") or {"input": input_str})
            call = self._asked_for(details.get("tool_call_id"), name, arguments)
            if call is None:
                call = self._add_call(details.get("tool_call_id") or run_id.hex, name, arguments)
                self._settled_early.add(call.id)
            self._running[run_id] = call, time.perf_counter()

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._end_tool(run_id, output)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end_tool(run_id, ToolMessage(f"Error: {describe(error)}", tool_call_id="", status="error"))

    def pass_over(self, earlier: list[Any]) -> None:
        """The calls of earlier exchanges are not this one's."""
        self._seen |= {_identity(item): item for item in earlier}
        if earlier:
            self._trial.unreported = []

    def read_state(self, state: Any) -> None:
        with self._lock:
            for item in _messages_in(state):
                if (key := _identity(item)) not in self._seen:
                    self._seen[key] = item  # held, so that its id is not used again
                    self._read_message(convert_to_messages([item])[0])

    def _read_message(self, message: object) -> None:
        self._trial.unreported = []
        self.answer = message.text if isinstance(message, AIMessage | ToolMessage) else None
        if isinstance(message, ToolMessage) and (call := self._unsettled.pop(message.tool_call_id, None)):
            self._settle(call, message)
        if not isinstance(message, AIMessage):
            return
        if not self._has_model_callbacks:
            self._steps += 1
            self._trial.turns.append(Turn(model="", usage=usage_of(message)))
        for request in (*message.tool_calls, *message.invalid_tool_calls):
            if request["id"] in self._settled_early:
                self._settled_early.remove(request["id"])
            else:
                self._add_call(request["id"] or "", request["name"] or "", as_data(request["args"]))

    def _asked_for(self, call_id: str | None, name: str, arguments: Any) -> ToolCall | None:
        """A node that runs tools by hand passes no id."""
        running = [call for call, _ in self._running.values()]
        for call in self._unsettled.values():
            is_waiting = call.status == "unfinished" and not any(call is other for other in running)
            if is_waiting and (call.id == call_id if call_id else call.is_named(name) and call.args == arguments):
                return call
        return None

    def _add_call(self, call_id: str, name: str, arguments: Any) -> ToolCall:
        call = reported_call(name, arguments, self._episode.toolbox.tools, id=call_id, turn=max(0, self._steps - 1))
        if call.malformed is not None:
            call.status = "malformed"
        self._unsettled[call_id] = call
        self._trial.calls.append(call)
        self._trial.unreported = []
        return call

    def _end_tool(self, run_id: UUID, output: Any) -> None:
        with self._lock:
            if started := self._running.pop(run_id, None):
                started[0].seconds = time.perf_counter() - started[1]
                self._settle(started[0], output)

    @staticmethod
    def _settle(call: ToolCall, output: Any) -> None:
        is_message = isinstance(output, ToolMessage)
        call.result = result_text(as_data(output.content if is_message else output))
        if call.status == "unfinished":
            call.status = "error" if is_message and output.status == "error" else "ok"
