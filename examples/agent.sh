#!/bin/sh
# A very small agent: beeuni run report-writer -- examples/agent.sh
# It does one thing that report-writer may do, and tries one that it may not.
set -eu

ask() {
  curl --silent --show-error --fail-with-body --header "Authorization: Bearer $BEEUNI_TOKEN" \
    "$BEEUNI_URL/v1/projects/$BEEUNI_PROJECT/$1"
}

echo "I am $BEEUNI_AGENT, and I was handed REPORTS_API_KEY: ${REPORTS_API_KEY:+yes}"
echo "Reading a file:"
ask files/beeuni.yaml | sed -n 1p
echo "Listing the secrets:"
ask secrets 2>/dev/null || echo
