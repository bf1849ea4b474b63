#!/usr/bin/env bash
# The tutorial's night: ./nightly.sh [TODAY]. It stops at the first command that fails, and exits with its status.
set -euo pipefail
cd "$(dirname "$0")"
exec 9>.nightly.lock
flock --nonblock 9 || { echo "Another night's job is still running." >&2 && exit 2; }
today=${1:-$(date -u +%F)}
yesterday=$(date -u +%F --date "$today 1 day ago")

halfstep split events.csv --until "$today" --by time --at "$yesterday" --train train.csv --test yesterday.csv --quiet
halfstep train --config nightly.toml --quiet
halfstep recommend model --output lists.parquet --quiet
echo "The lists for $today are ready."
