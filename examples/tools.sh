#!/bin/sh
# Calls two tools of the demo's MCP connector. Run it as: beeuni run support-digest -- examples/tools.sh
set -eu

call() {
  echo "$1:"
  curl --silent --show-error "$BEEUNI_URL/v1/projects/$BEEUNI_PROJECT/connectors/files/call" \
    -H "Authorization: Bearer $BEEUNI_TOKEN" -H 'Content-Type: application/json' \
    -d '{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
         "params": {"name": "'"$1"'", "arguments": {"path": "digest.md"}}}' |
    sed 's/.*"text":"\([^"]*\)".*/  \1/'
  echo
}

call read_file
call write_file
