# Without examples, the default local model goes on calling tools and never answers.
- question: How many days will parcel 94 take?
  steps: [[{tool: echo, args: {parcel: 94}, result: 5}]]
  answer: "Answer: 5"
- question: Weigh parcel 63.
  steps: [[{tool: alpha, args: {parcel: 63}, result: 251}]]
  answer: "Answer: 251"
