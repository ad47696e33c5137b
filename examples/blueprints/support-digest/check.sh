#!/bin/sh
# Waits for a heartbeat that the previous version can't have left. The runtime ends the wait in time.
until [ "$(cat data/heartbeat)" -gt "$CALDERA_AGENT_STARTED" ]; do
  sleep 0.2
done 2>/dev/null
