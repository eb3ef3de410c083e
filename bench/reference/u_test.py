"""u_test.py BASELINE.json RUN.json ...: Google Benchmark's own U test of each run against the baseline.

Prints one line for each run: how many benchmarks differ in CPU time at compare.py's default level, and how
many of those also have a median that is more than 5% higher.
"""

import json
import statistics
import sys

sys.path.insert(0, "/usr/share/benchmark")
from gbench import report  # noqa: E402

ALPHA = 0.05
TOLERANCE = 0.05


def load(path):
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def growth(measurements):
    before = statistics.median(one["cpu_time"] for one in measurements)
    return statistics.median(one["cpu_time_other"] for one in measurements) / before - 1


baseline = load(sys.argv[1])
for run in sys.argv[2:]:
    tests = [one for one in report.get_difference_report(baseline, load(run), utest=True) if one["utest"]]
    if not tests:
        sys.exit(f"{run}: there is nothing to test")
    different = [one for one in tests if one["utest"]["cpu_pvalue"] < ALPHA]
    print(len(different), sum(growth(one["measurements"]) > TOLERANCE for one in different))
