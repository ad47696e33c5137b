name: nightly-export
version: 1.0.0
description: A job that something else runs, and that reads its orders from files in ~/nightly-export.
runtime: { type: adapter, command: [sh, adapter.sh] }
settings:
  schema:
    - { key: rows, label: Rows per file, type: number, min: 100, step: 100 }
  defaults: { rows: 1000 }
controls: [pause, resume, run_now]
