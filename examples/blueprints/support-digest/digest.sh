#!/bin/sh
# Beats once a second, and works when its time has come or `caldera run-now` sends SIGUSR1.
set -u
due=0
trap 'due=0' USR1

while :; do
  now=$(date +%s)
  if [ "$now" -ge "$due" ]; then
    due=$((now + CALDERA_SETTING_EVERY))
    echo "Version $CALDERA_AGENT_VERSION summed up $CALDERA_SETTING_BATCH_SIZE tickets" \
      "in a $CALDERA_SETTING_TONE tone." >>data/agent.log
    printf '{"Digests": %d, "Tickets in the last": %d}\n' \
      "$(wc -l <data/agent.log)" "$CALDERA_SETTING_BATCH_SIZE" >data/status.new
    mv data/status.new data/status.json
  fi
  echo "$now" >data/heartbeat
  sleep 1 &
  wait $!
done
