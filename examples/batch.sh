#!/usr/bin/env bash
# Test a classifier against wear and leaves, keeping the pictures and one table per test.
# Usage: examples/batch.sh OUT_FOLDER [SIGNS] [MODEL]
set -euo pipefail # without pipefail, a failure early in a pipe would pass unseen

out=${1:?give a folder for the results}
signs=${2:-$(dirname "$0")/signs}
model=${3:-gtsrb}
mkdir "$out"

natadv classify "$signs" -m "$model" --csv >"$out/clean.csv"

# The typical case: five random weatherings of each sign.
natadv damage "$signs" --alpha 0.8 --count 5 | natadv classify -m "$model" --csv >"$out/random.csv"

# The worst case: search for wear, and for a leaf, that the model misreads.
natadv damage "$signs" -m "$model" --alpha 1.5 -o "$out/wear" --json |
    natadv classify -m "$model" --csv >"$out/wear.csv"
natadv mask "$signs" | natadv leafgrid -m "$model" -o "$out/leaves" --json |
    natadv classify -m "$model" --csv >"$out/leaves.csv"

for test in clean random wear leaves; do
    python3 -c '
import csv, sys
verdicts = [row["prediction.correct"] for row in csv.DictReader(sys.stdin)]
print(sys.argv[1] + ":", verdicts.count("true"), "of", len(verdicts), "read correctly")
' "$test" <"$out/$test.csv"
done
