"""The search for better texts. GEPA keeps the candidates and picks which to build on; it gets no held-out task."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from tooltrial.authoring.tuning.leaks import Leaks
from tooltrial.authoring.tuning.rewriting import Rewriter
from tooltrial.authoring.tuning.wording import Texts, Wording
from tooltrial.records.run_folder import Result
from tooltrial.records.task import Task
from tooltrial.report.summary.measures import is_right
from tooltrial.system.concurrency import in_thread

TASKS_PER_ROUND = 10
Step = Callable[[], Awaitable[Any]]


class Lab(Protocol):
    """Gives the same again when asked the same, at no cost, so a resumed search retraces its steps."""

    async def evaluate(self, texts: Texts, tasks: Sequence[Task]) -> list[Result]: ...

    async def write(self, prompt: str) -> str: ...


class Search:
    def __init__(
        self, wording: Wording, learn: list[Task], choose: list[Task], lab: Lab, notice: Callable[[str], None]
    ) -> None:
        self.best: Texts = {}
        """The changes of the best candidate so far, also when the search is cut short."""
        self._wording, self._learn, self._choose, self._lab, self._notice = wording, learn, choose, lab, notice
        self._rewriter = Rewriter(wording, Leaks([*learn, *choose], wording), lab.write, notice)
        self._at_first: list[Result] = []
        self._best_gain, self._cannot_be_beaten = 0, False

    async def run(self, rounds: int, seed: int) -> None:
        from gepa.api import optimize

        def search(wait: Callable[[Step], Any]) -> None:
            adapter: Any = _Adapter(self, wait)
            optimize(
                seed_candidate=dict(self._wording.original),
                trainset=self._learn,
                valset=self._choose,
                adapter=adapter,
                module_selector="all",
                reflection_minibatch_size=min(TASKS_PER_ROUND, len(self._learn)),
                acceptance_criterion=adapter,
                stop_callbacks=lambda gepa_state: gepa_state.i + 1 >= rounds or self._cannot_be_beaten,
                logger=adapter,
                seed=seed,
            )

        await _serve(search)

    async def evaluate(self, texts: Texts, tasks: list[Task]) -> list[Result]:
        results = await self._lab.evaluate(texts, tasks)
        if tasks == self._choose:
            self._consider(self._wording.changes(texts), results)
        return results

    async def rewrite(self, texts: Texts, results: list[Result]) -> Texts:
        if written := await self._rewriter.rewrite(texts, results):
            self._notice(f"Trying new texts for: {', '.join(written)}.")
        return written

    def is_better(self, before: list[Result], after: list[Result]) -> bool:
        is_kept = _gain(before, after) > 0
        self._notice(f"  To learn from: {_tally(after)}, against {_tally(before)}.{'' if is_kept else ' Dropped.'}")
        return is_kept

    def _consider(self, changes: Texts, results: list[Result]) -> None:
        """A tie goes to the later candidate, which has gained on the tasks to learn from."""
        self._at_first = self._at_first or results
        if changes:
            if is_best := (gain := _gain(self._at_first, results)) >= self._best_gain:
                self.best, self._best_gain, self._cannot_be_beaten = changes, gain, all(map(is_right, results))
            verdict = " The best so far." if is_best else ""
            self._notice(f"  To choose by: {_tally(results)}, against {_tally(self._at_first)} at first.{verdict}")


def _gain(before: Sequence[Result], after: Sequence[Result]) -> int:
    """On the tasks that both have a grade for: a lost trial is neither a gain nor a loss."""
    pairs = zip(map(is_right, before), map(is_right, after), strict=True)
    return sum(new - old for old, new in pairs if old is not None and new is not None)


def _tally(results: Sequence[Result]) -> str:
    grades = list(map(is_right, results))
    unknown = f" ({grades.count(None)} more lost or unscored)" if None in grades else ""
    return f"{grades.count(True)} of {len(grades) - grades.count(None)} right{unknown}"


class _Adapter:
    """The search as GEPA calls it: its adapter, its acceptance criterion and its logger."""

    def __init__(self, search: Search, wait: Callable[[Step], Any]) -> None:
        self._search, self._wait = search, wait

    def evaluate(self, batch: list[Task], candidate: Texts, capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        results = self._wait(lambda: self._search.evaluate(candidate, batch))
        # These only steer which candidate is built on, and GEPA has no score for "unknown".
        scores = [0.5 if grade is None else float(grade) for grade in map(is_right, results)]
        return EvaluationBatch(outputs=results, scores=scores, trajectories=results)

    def make_reflective_dataset(self, candidate: Texts, batch: Any, labels: list[str]) -> dict[str, Any]:
        return {"trials": [{"result": result} for result in batch.trajectories]}

    def propose_new_texts(self, candidate: Texts, dataset: Mapping[str, Any], labels: list[str]) -> Any:
        return self._wait(lambda: self._search.rewrite(candidate, [row["result"] for row in dataset["trials"]]))

    def should_accept(self, proposal: Any, state: Any) -> bool:
        return self._search.is_better(proposal.eval_before.outputs, proposal.eval_after.outputs)

    def log(self, message: str) -> None:
        return


class _Abandoned(BaseException):
    """No Exception, since GEPA would go on after one."""


async def _serve(work: Callable[[Callable[[Step], Any]], None]) -> None:
    """Runs blocking work in a thread, and the steps that it waits for here, where a failure or Ctrl-C ends both."""
    loop = asyncio.get_running_loop()
    asked: asyncio.Queue[tuple[Step, Future[Any]] | None] = asyncio.Queue()

    def wait(step: Step) -> Any:
        reply: Future[Any] = Future()
        loop.call_soon_threadsafe(asked.put_nowait, (step, reply))
        return reply.result()

    thread = asyncio.create_task(in_thread(lambda: work(wait)))
    thread.add_done_callback(lambda _: asked.put_nowait(None))
    while request := await asked.get():
        step, reply = request
        try:
            reply.set_result(await step())
        except BaseException:
            thread.cancel()
            reply.set_exception(_Abandoned())
            raise
    await thread
