"""Mutates varref, with the conformance suite as its only tests. See docs/mutation.md."""

import gc
import json
import sys
from collections import Counter
from pathlib import Path

import click
import tomlkit
from functions import MODULES, live_functions
from mutants import mutants_of
from suite import Suite, most_varied_first

REQUIRED = 0.90
SET_ASIDE = Path(__file__).with_name("set_aside.toml")
OUTCOMES = Path(__file__).parents[2] / "build" / "mutation.json"
KILLED = ("finding", "changed choice", "lost case", "crash or hang")
NOT_KILLED = ("error", "survived", "not reached")
LABEL_CHECK_SECONDS = 0.2


@click.command(help=__doc__)
@click.option(
    "--seconds",
    type=float,
    default=float("inf"),
    help="Stop a mutant's cases after this much CPU time. The figure is then a lower bound.",
)
def main(seconds):
    mutants = [mutant for module in MODULES for mutant in mutants_of(module)]
    aside = set_aside(mutants)
    outcomes = judge_all(mutants, aside, seconds)
    if wrong := [name for name in aside if outcomes[name][0] in KILLED]:
        sys.exit("\n".join(["These are killed; take them out of set_aside.toml:", *wrong]))
    counts = Counter(how for name, (how, _) in outcomes.items() if name not in aside)
    for name, (how, _) in outcomes.items():
        if how in NOT_KILLED and name not in aside:
            print(f"{how}: {name}")
    print(f"\n{len(mutants)} mutants, of which {len(aside)} are set aside")
    for how in (*KILLED, *NOT_KILLED):
        print(f"{counts[how]:6} {how}")
    killed, total = sum(counts[how] for how in KILLED), counts.total()
    print(f"Killed {killed} of {total}: {killed / total:.1%}")
    print(f"With none set aside: {killed / len(mutants):.1%}")
    sys.exit(killed / total < REQUIRED)


def set_aside(mutants):
    groups = tomlkit.parse(SET_ASIDE.read_text("utf-8")).unwrap()["group"]
    names = {name for group in groups for name in group["mutants"]}
    if stale := sorted(names.difference(map(str, mutants))):
        sys.exit("\n".join(["These no longer exist; take them out of set_aside.toml:", *stale]))
    return names


def judge_all(mutants, aside, seconds):
    """By mutant, how it ends and the case that noticed it. The last run only orders the cases."""
    suite = Suite()
    trials = most_varied_first(suite.survey())
    outcomes = json.loads(OUTCOMES.read_text("utf-8")) if OUTCOMES.exists() else {}
    killers = {name: killer for name, (_, killer) in outcomes.items()}
    live_functions()  # It asks the collector, which does not list what is frozen.
    gc.freeze()  # Or each fork would copy all memory at its first collection.
    outcomes = {}
    with click.progressbar(mutants, file=sys.stderr) as progress:
        for mutant in progress:
            name = str(mutant)
            reaching = [trial for trial in trials if mutant.statement in trial.reach]
            known = [trial for trial in reaching if trial.name == killers.get(name)]
            chosen = within(reaching, LABEL_CHECK_SECONDS if name in aside else seconds)
            outcomes[name] = suite.judge(mutant, known + chosen) if chosen else ("not reached", "")
    OUTCOMES.parent.mkdir(exist_ok=True)
    OUTCOMES.write_text(json.dumps(outcomes, indent=1), "utf-8")
    return outcomes


def within(trials, seconds):
    """The first trials, until they have used up this time."""
    for count, trial in enumerate(trials, 1):
        if (seconds := seconds - trial.seconds) < 0:
            return trials[:count]
    return trials


if __name__ == "__main__":
    main()
