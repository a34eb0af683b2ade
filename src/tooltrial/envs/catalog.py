"""Every env, by name."""

from tooltrial.envs.base import Env
from tooltrial.system.plugins import Plugins

CUSTOM = "custom"
"""The env of a run that brings its own tools or agent and names none."""

ENVS: Plugins[type[Env]] = Plugins(
    "env",
    {
        "math": "tooltrial.envs.math.env:MathEnv",
        "bfcl": "tooltrial.envs.bfcl.env:BfclEnv",
        "database": "tooltrial.envs.database.env:DatabaseEnv",
        "search": "tooltrial.envs.search.env:SearchEnv",
        "workspace": "tooltrial.envs.workspace.env:WorkspaceEnv",
        CUSTOM: "tooltrial.envs.base:Env",
    },
)
