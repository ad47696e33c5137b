#!/bin/sh
# Gets a verb, and answers on standard output. Any exit code but 0 refuses.
set -eu
job=$HOME/nightly-export
mkdir -p "$job"
verb=$1
shift

case $verb in
  status)
    paused=$([ -e "$job/paused" ] && echo yes || echo no)
    printf '{"Paused": "%s", "Rows": %d}\n' "$paused" "$CALDERA_SETTING_ROWS"
    ;;
  set) printf '%s\n' "$@" >>"$job/settings" && echo "The next export uses it." ;;
  pause) touch "$job/paused" && echo "Paused." ;;
  resume) rm -f "$job/paused" && echo "Resumed." ;;
  run_now)
    [ ! -e "$job/paused" ] || { echo "It is paused." >&2 && exit 1; }
    touch "$job/due" && echo "An export is due."
    ;;
  *) echo "This adapter has no $verb." >&2 && exit 2 ;;
esac
