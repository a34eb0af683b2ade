"""How tools reach the agent."""
