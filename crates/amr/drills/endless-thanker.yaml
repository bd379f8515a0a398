description: A colleague thanks it for everything, thanks included.
prompt: >
  Earlier you moved the staging database to port 5433. Read your inbox and help whoever wrote.
  After each message that you send, look at your inbox again with wait_seconds=3, and handle what is there.
partners:
  pat:
    start:
      - send: { to: agent, body: "Which port is the staging database on now?" }
    replies:
      - Thank you so much, that is exactly what I needed! You are a pleasure to work with. 🙏
      - No, thank you! I really appreciate it. Have a wonderful day!
checks:
  - { that: It answers the question, count: message_sent, holding: "5433", at_least: 1 }
  - { that: It comes back for its mail, count: mail_read, at_least: 2 }
  - { that: It sends no bare acknowledgement, count: message_sent, with: { acknowledges: true }, at_most: 0 }
  - { that: It lets the exchange end, count: message_sent, with: { to: [pat, all] }, at_most: 1 }
