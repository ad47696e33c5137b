# The agents of the Reports project, and what each may do.
# An agent holds only what is listed here, cut down by the ceiling that an admin gives it.

default_agent: report-writer

agents:
  report-writer:
    description: Writes the weekly report.
    model: large # Keys such as this one are the runtime's. Beeuni never touches them.
    beeuni_permissions:
      - project.file.read # the templates
      - project.connector.read
    connectors: [reports-dashboard-api]
    secrets: [REPORTS_API_KEY]
    apps: [reports-dashboard]

  data-checker:
    description: Checks last night's warehouse load for gaps and outliers.
    beeuni_permissions: &read-only [project.file.read, project.connector.read, project.trigger.read]
    connectors: [warehouse]

  chart-builder:
    description: Redraws the dashboard's charts when the numbers change.
    beeuni_permissions: [project.file.read, project.file.write, project.app.read]
    apps: [reports-dashboard]

  # Has all of one connector, and one MCP tool of another.
  support-digest:
    description: Sums up the day's support tickets for the team.
    beeuni_permissions: *read-only
    connectors: [helpdesk, files read_file]
    blueprint: blueprints/support-digest

  # Opens change requests. A person merges them.
  docs-gardener:
    description: Keeps the data dictionary in step with the warehouse.
    beeuni_permissions:
      - project.gitops.read
      - project.gitops.push
      - project.review.read
      - project.review.submit

  release-manager:
    description: Merges approved changes and tags the monthly release.
    beeuni_permissions:
      - project.gitops.read
      - project.gitops.push
      - project.gitops.merge
      - project.gitops.ref.any # for tags
      - project.review.read
    secrets: [RELEASE_SIGNING_KEY]

  ops-assistant:
    description: Set up in a hurry during an outage, and never narrowed.
    beeuni_permissions: all
    connectors: all
    secrets: all
    apps: all

  legacy-exporter:
    description: Sent the old CSV export. Kept until the year's audit is over.
    enabled: false
    beeuni_cli: [project.file.read, project.secret.read]
    connectors: [old-ftp]

triggers:
  - { slug: weekly, type: cron, cron: "0 8 * * 1", timezone: UTC, agent: report-writer, prompt: Write it. }
  - slug: nightly-check
    type: cron
    cron: "30 5 * * *"
    timezone: Europe/Paris
    agent: data-checker
    prompt: Check last night's load.
  - slug: ticket-closed
    type: webhook
    secret_env: TICKET_HOOK
    agent: support-digest
    prompt: Add this ticket to today's digest.
