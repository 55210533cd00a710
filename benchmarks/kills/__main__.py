"""Kills a real server and its workers at random moments, and counts what is lost.

A simulated expert answers and a simulated radiologist uploads through the pages, while the server
trains on a synthetic cohort. It exits with 1 if anything is amiss.
"""

import argparse
import json
import os
import sys

from benchmarks.kills.trial import trial
from benchmarks.serving import fresh_home
from core.home import DATABASE_VARIABLE

parser = argparse.ArgumentParser("python -m benchmarks.kills", description=__doc__)
parser.add_argument("--kills", type=int, default=100)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--postgresql", metavar="URL", default="", help="Of an empty database.")
options = parser.parse_args()
with fresh_home():
    os.environ[DATABASE_VARIABLE] = options.postgresql
    report = trial(options.kills, options.seed)
print(json.dumps(report, indent=2))
sys.exit(bool(report["faults"]))
