tools: parcels.py
tool_overrides: spoiled.yaml
tasks: tasks.yaml
few_shot: examples.yaml
recursions: 3  # one call, then the answer
max_output_tokens: 48
