orchestrator:
  webhookPort: 0
  requests_per_minute: 600
  bind: 127.0.0.1
  public_url: https://amr.example.com
  behind_proxy: true
courier:
  wakes_per_hour: 10
  confirm_within: 1s
  alert_after: 1s
  busy_for: 2m
  gui_interval: 20s
  gui_quiet: 3s
  notify: false
  seats:
    zed: { command: [./poke, "{seat}", "{notice}"], resume: true }
    cursor: { gui: { backend: cdp, port: 9222, program: chromium } }
    openclaw: { openclaw: main }
teamwork:
  claims: { offline_for: 1m, silent_for: 3h }
  duplicate_work: { enabled: true, likeness: 80, finished_within: 2h, edits: deny, edited_within: 5m }
  ack_loop: { in_a_row: 3, likeness: 75 }
  policing: { in_a_row: 4, within: 10m, edits: true }
bridges:
  - { name: ci, kind: webhook, webhook_secret_env: CI_SECRET, url: "http://127.0.0.1:9/", deliver_to: [codex], events: [task.done], retry: [1s] }
  - { name: repo, kind: github, repo: acme/shop, token_env: GITHUB_TOKEN, webhook_secret_env: HOOK_SECRET, poll: 30s, issue: 1, authors: ["*"], kinds: [issues] }
  - { name: chat, kind: discord, token_env: BOT_TOKEN, channels: ["1234"] }
  - { name: team, kind: groupmind, room: dev, token_env: ROOM_KEY, handle: me, api_url: "https://chat.example.com/api/v1" }
automation:
  - name: triage
    when: { bridge: ci, kind: build, author: jenkins, keyword: failed, regex: "^The" }
    cooldown: 10m
    task: "Look into {title}"
    last: true
  - name: review
    when: { bridge: repo, mention: claude }
    deliver_to: [claude]
    relay_to: [chat]
    convene: { topic: "Review {number}", rules: code-review, with: [codex, claude], post_minutes: true }
    run: [./triage, "{number}"]
commands:
  timeout: 5m
  allow: [[./triage, "*"], [cargo, test, "**"]]
