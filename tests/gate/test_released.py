"""What earlier releases stored still opens, and the suite still holds what they judged by.

`python tests/gate/test_released.py VERSION` freezes a version of the suite, once it is released.
"""

import json
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import pytest

from varspec.adapters.reference import Reference
from varspec.clauses import all_clauses
from varspec.gate import judge_result, judge_support, load_baseline
from varspec.gate.pinning import was_corrected
from varspec.protocol.backend import Backend
from varspec.results import Environment
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws
from varspec.trace import Check
from varspec.wording import split_label, tables

FIXTURES = Path(__file__).parent / "fixtures"
RELEASED = FIXTURES / "released-0.1.0"
DEVICES = ("cpu", "strict:1")


class Witness(Executor):
    """Notes each example of each case with its checks, by the version that ran it."""

    def __init__(self):
        super().__init__()
        self.facts = defaultdict(lambda: defaultdict(set))
        self.labels = set()

    def _run_example(self, law, case, example, tally):
        fw = super()._run_example(law, case, example, tally)
        labels = sorted({e.label for e in fw.events if isinstance(e, Check)}) if fw else None
        self.facts[case.version][law.clause.id].add(f"{case.id} {example} {labels}")
        self.labels.update(labels or ())
        return fw

    def digests(self, version):
        return {
            clause: f"{zlib.crc32(' '.join(sorted(facts)).encode()):08x}"
            for clause, facts in sorted(self.facts[version].items())
        }


def whole_run():
    witness, backend = Witness(), Backend(Reference(), DEVICES)
    results = [witness.run(job) for law in all_laws().values() for job in jobs(law, backend)]
    return witness, backend, results


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.toml")), ids=lambda path: path.stem)
def test_a_released_baseline_opens_whole(path):
    baseline, text = load_baseline(path), path.read_text("utf-8")
    assert (baseline.adapter, baseline.spec) == (path.stem, "1.0")
    assert len(baseline.entries) == text.count("\n[[known]]")
    assert sum(len(entry.claims) for entry in baseline.entries) == text.count("{ clause = ")


@pytest.mark.filterwarnings("error::RuntimeWarning")  # The suite provokes none, but on purpose.
def test_each_released_version_of_the_suite_is_as_it_was():
    witness, backend, results = whole_run()
    for path in FIXTURES.glob("suite-*.json"):
        version = path.stem.removeprefix("suite-")
        was, now = json.loads(path.read_text()), witness.digests(version)
        changed = [id for id in all_clauses() if was.get(id) != now.get(id)]
        assert [id for id in changed if not was_corrected(id, version, backend.info())] == [], (
            f"these differ from version {version}: give what is new a later one, "
            "as docs/architecture.md describes"
        )

    # Labels that helpers pass on show only in a run, and another whole run would be slow.
    unworded = {split_label(label)[0] for label in witness.labels} - {"", *tables()["checks"]}
    assert unworded == set(), "give each a sentence in conformance/wording.toml"

    linux = Environment(python="3.11", platform="linux", machine="x86_64")
    terms = (load_baseline(RELEASED / "reference.toml"), backend.info(), linux)
    changes = judge_support(*terms)
    for result in results:
        changes += judge_result(result, *terms, allow_fixed=False)[1]
    assert [change for change in changes if change.red] == []


if __name__ == "__main__":
    digests = whole_run()[0].digests(sys.argv[1])
    (FIXTURES / f"suite-{sys.argv[1]}.json").write_text(json.dumps(digests, indent=1) + "\n")
