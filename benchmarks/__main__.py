"""`python -m benchmarks`: our time, each peer's and the ratio, from one run."""

import argparse
import importlib
import json
import os
import re
from pathlib import Path

import numpy as np

from .harness import judge

SUITES = ("signals", "training", "classification", "detection", "imaging", "large", "surface")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="suite", help=f"any of {', '.join(SUITES)}; default: all"
    )
    parser.add_argument("-k", default="", metavar="REGEX", help="run only the cases whose name matches")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contestant gets")
    parser.add_argument("--json", type=Path, help="write the records here, for benchmarks.report")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    os.environ["JAX_PLATFORMS"] = "cpu"
    np.seterr(all="ignore")  # the peers divide by empty items

    records = []
    for suite in options.suites or SUITES:
        for name, make in importlib.import_module(f"benchmarks.{suite}").cases():
            if re.search(options.k, name):
                records.append({"suite": suite, **judge(name, make(), options.rounds)})
    print(f"{sum(not r['verdict'].startswith('MISSED') for r in records)} of {len(records)} targets met")
    if options.json:
        options.json.write_text(json.dumps(records, indent=1))


main()
