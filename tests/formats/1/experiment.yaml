env: math
model_id: gpt-4o-mini
tasks: tasks.csv
few_shot: examples.yaml
system_prompt: Answer briefly.
temperature: 0
baseline: none
metrics: [valid_arguments]
prices:
  gpt-4o-mini: {input: 0.15, output: 0.60}
arms:
  basics: {like: mcp, only_tools: [multiply, divide]}
  none:
