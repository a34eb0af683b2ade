"""Math questions, with a calculator's tools."""

from pathlib import Path

from tooltrial import few_shot_data
from tooltrial.envs.base import Env
from tooltrial.records.tools import ServerSpec


class MathEnv(Env):
    tasks_file = Path(__file__).with_name("tasks.json")
    few_shot_file = Path(few_shot_data.__file__).with_name("math.json")

    def servers(self) -> list[ServerSpec]:
        return [ServerSpec(name="math", registry="tooltrial.servers.math:build")]
