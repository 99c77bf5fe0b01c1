"""Times the harness beside its peers, after checking that both give the same answer.

    python -m benchmarks [TEXT]    # only the cases whose name contains TEXT

Each case runs in a fresh process: on one core (where the system can pin one), and then on all.
"""

import json
import os
import platform
import sys
from importlib.metadata import version

from benchmarks.timing import python

RACES = {
    "sweeps.panel": "Sweep, 2,520 bars x 100 assets x 1,000 candidates, spot",
    "sweeps.perpetual_panel": "The same, perpetuals with funding",
    "sweeps.one_asset": "Sweep, 200,000 bars x 1 asset x 200 candidates",
    "steps.scoring": "Brier, log loss, bins and CORP on 5 M forecasts",
    "whole.validate": "Whole `validate` with report, three classifiers",
    "steps.help_text": "`harness --help`",
    "steps.quick_start": "`harness backtest` of the quick start, warm",
    "steps.reading": "Reading a 5 M-row price CSV",
}
SIZES = {
    "scale.many_candidates": "Sweep, 2,520 bars x 100 assets x 10,000 candidates",
    "scale.many_assets": "Whole `validate`, 3,000 assets x 5,000 days",
    "scale.many_bars": "Whole `validate`, 5 M one-minute bars",
}


def measure(case: str, *, one_core: bool = False):
    module, function = case.split(".")
    pin = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])" if one_core else "pass"
    call = f"from benchmarks.{module} import {function}; print(json.dumps({function}()))"
    return json.loads(python("-c", f"import json, os; {pin}; {call}").splitlines()[-1])


def main(only: str = "") -> None:
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("vectorbt", "numba", "pandas", "scikit-learn")
    )
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}\n")
    print("| Work | Cores | Harness | Peer | Ratio |\n|---|---|--:|--:|--:|")
    for case in (case for case in RACES if only in case):
        for cores in ("1", "all")[not hasattr(os, "sched_setaffinity") :]:
            ours, peer, *rerun = measure(case, one_core=cores == "1")
            for work, taken in (
                (RACES[case], ours),
                *(("The same, forecasts cached", again) for again in rerun),
            ):
                print(
                    f"| {work} | {cores} | {taken:.2f} s | {peer:.2f} s | {peer / taken:.1f}x |", flush=True
                )
    print("\n| Work | Time | Peak memory |\n|---|--:|--:|")
    for case in (case for case in SIZES if only in case):
        print("| {} | {:.1f} s | {:.2f} GB |".format(SIZES[case], *measure(case)), flush=True)
    if only in "scale.growth":
        ratios = ", ".join(f"{name} {ratio:.1f}x" for name, ratio in measure("scale.growth").items())
        print(f"\nTime of a whole `validate` at ten times the: {ratios}")


main(*sys.argv[1:2])
