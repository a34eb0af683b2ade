"""Math questions, with a calculator's tools."""

from pathlib import Path

from tooltrial import few_shot_data
from tooltrial.envs.base import BundledPrompt, Env
from tooltrial.records.tools import ServerSpec


class MathEnv(Env):
    system_prompt = BundledPrompt(
        "Answer the user's question. If you have tools, use them for every calculation, however easy, "
        "one step at a time. If you have none, work it out yourself. End with the final answer."
    )
    tasks_file = Path(__file__).with_name("tasks.json")
    few_shot_file = Path(few_shot_data.__file__).with_name("math.json")

    def servers(self) -> list[ServerSpec]:
        return [ServerSpec(name="math", registry="tooltrial.servers.math:build")]
