name: support-digest
version: 1.0.0
description: Sums up the day's support tickets. This example only pretends to.
runtime: { type: process, command: [sh, digest.sh] }
instructions: [PROMPT.md]
settings:
  schema:
    - { key: batch_size, label: Tickets per run, type: number, min: 5, max: 200, step: 5, unit: tickets, group: Work }
    - { key: every, label: Time between runs, type: number, min: 1, unit: seconds, step: 1, group: Work }
    - key: tone
      label: Tone
      type: select
      options: [{ value: plain, label: Plain }, { value: warm, label: Warm }]
      group: Writing
    - { key: sign_off, label: Sign-off, type: text, help: The last line of each digest., group: Writing }
    - { key: with_links, label: Link to each ticket, type: boolean, group: Writing }
  defaults: { batch_size: 25, every: 60, tone: plain, with_links: true }
secrets:
  - { name: MAIL_TOKEN, purpose: Sends the digest to the team, optional: true }
bindings:
  - { product: basalt, role: member, scopes: [content:read] }
state: [data/]
status: data/status.json
controls: [pause, resume, run_now]
logs: [{ name: agent, path: data/agent.log }]
health: { command: [sh, check.sh], timeout_seconds: 10 }
