# The same lookup as an MCP server, as a command and as a skill, each against nothing.
env: workspace
tasks: tasks.yaml
agent: claude-code
model_id: anthropic:claude-haiku-5-5
arms:
  none:
  mcp:
    tools: stock_tools.py
  cli:
    like: none
    path: [bin]
    files:
      CLAUDE.md: instructions.md
  skill:
    like: none
    files:
      ~/.claude/skills/stock/SKILL.md: SKILL.md
      ~/.claude/skills/stock/scripts: bin
