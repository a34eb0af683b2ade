"""The ReAct agent: a LangGraph graph in which the model and the tools take turns."""

from collections.abc import Sequence
from typing import TypedDict

from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

from tooltrial.agents.base import Agent
from tooltrial.agents.episode import Episode, TrialEnded
from tooltrial.records.arm import Arm
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.trial import ToolCall


class State(TypedDict):
    episode: Episode
    pending: list[ToolCall]


class ReactAgent(Agent):
    """A subclass can change how calls are read from a reply, and how results go back."""

    def __init__(self, arm: Arm) -> None:
        super().__init__(arm)
        graph = StateGraph(State)
        graph.add_node("model", self._think, destinations=("tools", END))
        graph.add_node("tools", self._act)
        graph.add_edge(START, "model")
        graph.add_edge("tools", END if arm.first_turn_only else "model")
        self.graph = graph.compile()

    def calls_in(self, reply: Message, episode: Episode) -> Sequence[CallRequest]:
        return reply.calls

    def messages_for(self, calls: Sequence[ToolCall]) -> list[Message]:
        return [Message(role="tool", text=call.result, call_id=call.id, is_error=call.status != "ok") for call in calls]

    async def run(self, episode: Episode) -> str:
        try:
            await self.graph.ainvoke({"episode": episode, "pending": []}, {"recursion_limit": episode.recursions})
        except GraphRecursionError:
            if not _has_answered(episode):  # LangGraph also raises when the answer came on the last allowed step
                raise TrialEnded("step_limit", f"No answer within {episode.recursions} steps.") from None
        return next(message.text for message in reversed(episode.trial.messages) if message.role == "assistant")

    async def _think(self, state: State) -> Command[str] | None:
        episode = state["episode"]
        reply = await episode.ask_model()
        calls = episode.record_calls(self.calls_in(reply, episode))
        return Command(update={"pending": calls}, goto="tools") if calls else None

    async def _act(self, state: State) -> None:
        await state["episode"].run_calls(state["pending"])
        state["episode"].trial.messages += self.messages_for(state["pending"])


def _has_answered(episode: Episode) -> bool:
    trial = episode.trial
    return not trial.calls or trial.calls[-1].turn < len(trial.turns) - 1
