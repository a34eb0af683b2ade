# Start the agent with `python service.py`, then run: tooltrial --benchmark --config experiment.yaml
agent: http://127.0.0.1:8000/ask
tasks: goldens.jsonl
mcp_config: mcp.json
metrics: [release]
collections:
  release: {tool_correctness: 0.9, valid_arguments: 1.0, redundant_calls: null}
fail_under: {accuracy: 0.75}
