"""Simulated experts answer and radiologists upload on a real server, while a run trains.

It fails on any error, a lost answer or upload, another's scan, or memory that keeps growing.
"""

import argparse
import json
import sys

from benchmarks.crowd.trial import trial
from benchmarks.serving import fresh_home

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crowd", description=__doc__)
    parser.add_argument("--users", type=int, default=50, choices=range(3, 1001), metavar="N")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pace", type=float, default=1, help="How many times faster people work.")
    with fresh_home():
        result = trial(**vars(parser.parse_args()))
    print(json.dumps(result, indent=2))
    sys.exit(bool(result["faults"]))
