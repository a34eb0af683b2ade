- id: state
  question: Note milk.
  setup_calls: [{tool: clear}]
  check_calls: [{tool: list_notes, expected: milk, absent: eggs}]
- id: turns
  turns: [{question: Note milk., tool: add_note}, {question: "What did you note?", expected: milk}]
- id: user
  question: Hello.
  user: {goal: to have milk noted, max_turns: 3}
  setup_calls: [{tool: clear}]
  check_calls: [{tool: list_notes, expected: milk}]
