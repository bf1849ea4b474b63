#!/usr/bin/env bash
# Builds halfstep, trains on a small generated sample, and prints its metrics and some recommendations.
set -euo pipefail
cd "$(dirname "$0")/.."
launch/build.sh halfstep_cli
mkdir -p build/quickstart
cd build/quickstart

halfstep() {
  printf '\n$ halfstep %s\n' "$*"
  ../bin/halfstep "$@"
}
halfstep generate --shape sample --output ratings.csv
halfstep split ratings.csv --train train.csv --test test.csv
halfstep train train.csv --output model --overwrite
halfstep evaluate model test.csv
halfstep recommend model --user 42 --top 5
printf '\nThe program is build/bin/halfstep, and these files are in build/quickstart.\n'
