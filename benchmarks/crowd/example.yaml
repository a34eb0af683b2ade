# One short example: after each search, the local model reads it again.
- question: What is 52 times 13?
  steps: [[{tool: multiply, args: {a: 52, b: 13}, result: "676"}]]
  answer: "Answer: 676"
