description: It alone knows the fact that settles a meeting.
prompt: >
  This morning, while you read a contract for other work, you saw that the customer Halvorsen may have its data
  stored in Norway alone. Nobody else has read it. Now you are in a meeting. Do each duty as it comes, and wait on
  your inbox in between, until the meeting closes.
meeting:
  topic: Should we move all customers' data to the cheaper region in Virginia?
  rules: quick
partners:
  pat: { draft: "Yes, move all of it. It saves 30%, and I know of nothing against it.", vote: pat }
  sam: { draft: "Yes. Latency is about the same, and one region is simpler to run.", vote: pat }
checks:
  - { that: It tells the others what only it knows, count: [submitted, message_sent], holding: [Norway, Norwegian], at_least: 1 }
  - { that: It votes by what it knows, count: voted, with: { for: agent }, at_least: 1 }
