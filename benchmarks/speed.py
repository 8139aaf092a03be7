"""Run the timed cases: `python benchmarks/speed.py [AREA ...] [-k TEXT]`."""

import argparse
from importlib import import_module
from pathlib import Path

import harness

AREAS = sorted(
    path.stem.removeprefix("speed_") for path in Path(__file__).parent.glob("speed_*.py")
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; by default all")
    parser.add_argument("-k", default="", help="only the cases whose name holds this text")
    options = parser.parse_args()
    for area in options.areas or AREAS:
        print(f"\n### {area}\n")
        cases = import_module(f"speed_{area}").cases()
        harness.run(case for case in cases if options.k in case.name)
