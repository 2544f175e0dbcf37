"""Time Fourfold and each peer on the same data, and print the ratios as Markdown."""

import argparse
import json
import os
import subprocess
import sys
import time

from benchmarks.registry import cases_of, groups

ROUNDS, SLICE = 5, 0.04


def best_times(calls, patience):
    """Give each call's best time after a warm-up. Calls take turns, so noise hits all alike."""
    best, spent = dict.fromkeys(calls, float("inf")), dict.fromkeys(calls, 0.0)
    for call in calls.values():
        call()
    for _ in range(ROUNDS):
        for name, call in calls.items():
            stop = time.perf_counter() + SLICE
            while spent[name] < patience and (start := time.perf_counter()) < stop:
                call()
                took = time.perf_counter() - start
                best[name], spent[name] = min(best[name], took), spent[name] + took
    return best


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def row(case, found):
    if isinstance(found, str):
        return f"| {case.title} | {found} | | | | |"
    ours = found.pop("fourfold")
    others = {name: found.pop(name) for name in list(found) if name.startswith("fourfold ")}
    also = "".join(f", {name.split()[1]} {duration(took)}" for name, took in others.items())
    peers = ", ".join(f"{name} {duration(found[name])}" for name in sorted(found, key=found.get))
    ratio = min(found.values()) / ours
    targets = " / ".join(f"{target:g}×" for target in (case.must, case.goal) if target)
    reached = "goal" if case.goal and ratio >= case.goal else "must" if case.must else ""
    reached = "**missed**" if ratio < (case.must or 1) else reached
    cells = (case.title, duration(ours) + also, peers, f"{ratio:.3g}×", targets, reached)
    return f"| {' | '.join(cells)} |"


def run_apart(group, places, patience):
    """Run cases in a child, since a peer may crash; start another child after one that does."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    while places:
        command = [
            sys.executable,
            "-m",
            "benchmarks",
            group,
            f"--patience={patience}",
            "--child",
            *map(str, places),
        ]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as child:
            for line in child.stdout:
                yield places.pop(0), json.loads(line)
        if places:
            yield places.pop(0), f"crashed with status {child.returncode}"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(groups())}; headline if none")
    parser.add_argument("-k", default="", help="only cases whose title holds this text")
    parser.add_argument(
        "--patience", type=float, default=4, help="seconds after which a call is not repeated"
    )
    parser.add_argument("--child", nargs="+", type=int, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    for group in asked.groups or ["headline"]:
        cases = cases_of(group)
        for place in asked.child or ():
            prepared = cases[place].prepare()
            print(
                json.dumps(
                    prepared if isinstance(prepared, str) else best_times(prepared, asked.patience)
                ),
                flush=True,
            )
            del prepared
        if not asked.child:
            print(f"\n| {group} | Fourfold | Peers | Ratio | Must / goal | Reached |")
            print("|:--|--:|:--|--:|--:|:--|")
            places = [at for at, one in enumerate(cases) if asked.k.lower() in one.title.lower()]
            for place, found in run_apart(group, places, asked.patience):
                print(row(cases[place], found), flush=True)


if __name__ == "__main__":
    main()
