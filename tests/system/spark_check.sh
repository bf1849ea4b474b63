#!/usr/bin/env bash
# Has real Spark load exports of two models, and compares its scores and lists with ours.
# It installs Java with apt, and PySpark into .deps/spark. It needs build/bin/halfstep.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
"$root/launch/setup.sh" openjdk-17-jre-headless
/usr/bin/python3 -m venv "$root/.deps/spark"
"$root/.deps/spark/bin/pip" install -q --disable-pip-version-check pyspark==3.5.3 numpy setuptools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
PATH=$root/build/bin:$PATH

halfstep generate --shape sample --output explicit.csv --quiet
sed '2,$s/^/user-/' explicit.csv >implicit.csv
for feedback in explicit implicit; do
  halfstep train $feedback.csv --feedback $feedback --factors 16 --output $feedback --quiet
  halfstep export $feedback --format spark --output $feedback.spark --quiet
  halfstep predict $feedback $feedback.csv --output $feedback.scores.parquet --quiet
  halfstep recommend $feedback --keep-seen --top 5 --output $feedback.lists.parquet --quiet
done
SPARK_LOCAL_IP=127.0.0.1 "$root/.deps/spark/bin/python" "$root/tests/system/spark_check.py" explicit implicit
