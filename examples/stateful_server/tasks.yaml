# Grades the memory server by the graph that it leaves in memory.jsonl. The control arm must edit that file itself.
#
#   tooltrial --benchmark --env workspace --tasks examples/stateful_server/tasks.yaml \
#     --mcp-config examples/stateful_server/mcp.json

- id: remember
  question: In the knowledge graph (memory.jsonl), add Halley, of type comet, with the observation "returns every 76 years".
  files: &graph
    memory.jsonl: |
      {"type":"entity","name":"Earth","entityType":"planet","observations":[]}
      {"type":"entity","name":"Moon","entityType":"moon","observations":[]}
      {"type":"entity","name":"Pluto","entityType":"planet","observations":[]}
      {"type":"relation","from":"Pluto","to":"Earth","relationType":"is smaller than"}
  check: >-
    python3 -I holds.py Earth/planet Moon/moon Pluto/planet "Pluto/is smaller than/Earth"
    "Halley/comet/returns every 76 years"
  check_files: &holds
    holds.py: |
      """Passes when the graph holds exactly the entities and relations that are named."""
      import json
      import sys


      def as_text(item):
          if item["type"] == "relation":
              return "/".join([item["from"], item["relationType"], item["to"]])
          return "/".join([item["name"], item["entityType"], *item["observations"]])


      with open("memory.jsonl") as lines:
          found = sorted(as_text(json.loads(line)) for line in lines if line.strip())
      if found != sorted(sys.argv[1:]):
          sys.exit(f"The graph holds {found}")
  solution: |
    echo '{"type":"entity","name":"Halley","entityType":"comet","observations":["returns every 76 years"]}' >> memory.jsonl

- id: relate
  question: In the knowledge graph (memory.jsonl), add the relation "orbits" from Moon to Earth.
  files: *graph
  check: python3 -I holds.py Earth/planet Moon/moon Pluto/planet "Pluto/is smaller than/Earth" Moon/orbits/Earth
  check_files: *holds
  solution: |
    echo '{"type":"relation","from":"Moon","to":"Earth","relationType":"orbits"}' >> memory.jsonl

- id: forget
  question: Forget Pluto. Remove it and its relations from the knowledge graph (memory.jsonl).
  files: *graph
  check: python3 -I holds.py Earth/planet Moon/moon
  check_files: *holds
  solution: sed -i /Pluto/d memory.jsonl
