#!/usr/bin/env bash
# Builds halfstep, trains on the event log of a made-up shop, and prints its metrics and some recommendations.
# HALFSTEP_BIN names the folder of a program that is already built.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -v HALFSTEP_BIN ] || launch/build.sh halfstep_cli
program=${HALFSTEP_BIN:-$PWD/build/bin}/halfstep
mkdir -p build/quickstart
cd build/quickstart

halfstep() {
  printf '\n$ halfstep %s\n' "$*"
  "$program" "$@"
}
python3 ../../examples/shop/make_shop.py
halfstep split events.csv --by time --train train.csv --test test.csv
halfstep train train.csv --event-weights view=1,cart=3,purchase=10 --output model --overwrite
halfstep evaluate model test.csv
halfstep recommend model --user u0042 --top 5
printf '\nThe program is build/bin/halfstep, and these files are in build/quickstart. docs/tutorial.md goes on from here.\n'
