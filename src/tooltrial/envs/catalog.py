"""Every env, by name."""

from tooltrial.envs.base import Env
from tooltrial.system.plugins import Plugins

CUSTOM = "custom"
"""The env of a run that brings its own tools or agent and names none."""

ENVS: Plugins[type[Env]] = Plugins(
    "env",
    {
        "math": "tooltrial.envs.math.env:MathEnv",
        CUSTOM: "tooltrial.envs.base:Env",
    },
)
