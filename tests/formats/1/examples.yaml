- question: What is 19 times 23?
  steps:
    - [{tool: multiply, args: {a: 19, b: 23}, result: 437}]
  answer: The answer is 437.
