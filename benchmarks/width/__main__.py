"""Times every page and command on synthetic data, of the usual size and of ten times that.

Run `python -m benchmarks.width [pages|commands|audit]`. A page's time is the median of five reruns
over a real server's websocket, without the browser's drawing. In brackets is the first time, with
empty caches. A time in bold is over its limit.
"""

import argparse

from benchmarks.width.commands import audit, commands
from benchmarks.width.pages import pages
from benchmarks.width.synthetic import SIZES
from benchmarks.width.timing import written

_PARTS = {part.__name__: part for part in (pages, commands, audit)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=_PARTS)
    only = parser.parse_args().part
    print(f"| Page or command | Limit | {' | '.join(SIZES)} |\n|{'---|' * (2 + len(SIZES))}")
    for part in [_PARTS[only]] if only else _PARTS.values():
        for row in zip(*[list(part(size)) for size in SIZES.values()], strict=True):
            limit = written(row[0].limit) if row[0].limit else ""
            print(f"| {row[0].name} | {limit} | {' | '.join(map(str, row))} |", flush=True)
