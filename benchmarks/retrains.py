"""How often equally good retrains pass against each other's baseline.

Usage: python benchmarks/retrains.py REPORT.json...

Each report is of one network, trained under its own seed, and all are of the same images. Smaller
sets are drawn from those at random.
"""

import itertools
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from harness import header, row

from natadv_core.check.outcomes import CLEAN, outcome_table
from natadv_core.check.regressions import regression_rules
from natadv_core.check.report_file import read_report

SETS = 5


def failed_rules(old, new):
    paired = {
        "typical": new.assign(new=new.typical, old=old.typical),
        "worst": new.assign(new=new.alone, old=old.alone)[new.attack != CLEAN],
    }
    return [rule.name for rule in regression_rules("", paired, 0) if not rule.passed]


def main(paths):
    tables = [outcome_table(read_report(Path(path)).signs, 0) for path in paths]
    keys, rng = tables[0].key.unique(), np.random.default_rng(0)
    header("Images", "Retrains that pass", "Rules that failed")
    for size in (8, 30, len(keys)):
        passed, trials, causes = 0, 0, Counter()
        for old, new in itertools.permutations(tables, 2):
            for _ in range(SETS if size < len(keys) else 1):
                chosen = old.key.isin(rng.choice(keys, size, replace=False))
                causes.update(failed := failed_rules(old[chosen], new[chosen]))
                passed, trials = passed + (not failed), trials + 1
        row(size, f"{passed} of {trials}", "; ".join(causes))


if __name__ == "__main__":
    main(sys.argv[1:])
