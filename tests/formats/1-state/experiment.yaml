model_id: gpt-4o-mini
user_model_id: gpt-4o
tools: notes.py
tasks: tasks.yaml
tool_overrides: texts.yaml
arms:
  native: {faults: "error:0.5"}
  searching: {like: native, strategy: tool_search, retriever: bm25, distractors: [2]}
  coding: {like: native, strategy: code}
