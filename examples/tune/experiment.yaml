tools: parcels.py
tool_overrides: spoiled.yaml
tasks: tasks.yaml
recursions: 5
max_output_tokens: 64
