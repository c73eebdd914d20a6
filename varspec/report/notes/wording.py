"""The headings of release notes and their first sentence, which every format shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from varspec.report.notes.model import Choice, Item, Notes, Remark
from varspec.report.text import count


class Section(NamedTuple):
    heading: str
    lead: str
    items: Sequence[Item] = ()
    choices: Sequence[Choice] = ()
    remarks: Sequence[Remark] = ()


def sections(notes: Notes) -> list[Section]:
    """Those that have an entry."""
    every = [
        Section(
            "Lost and gained",
            "The runs did not call the same things, which may explain some of the rest.",
            remarks=notes.offers,
        ),
        Section("Broken", "These held before, and now fail.", notes.broken),
        Section("Mended", "These failed before, and now hold.", notes.mended),
        Section("Changed", "These failed before, and now fail in another way.", notes.changed),
        Section(
            "Chosen differently",
            "The specification leaves these to the framework, but code may rely on the old way.",
            choices=notes.chosen,
        ),
        Section(
            "Seen for the first time",
            "These fail, and may have failed before: the older run did not look for them.",
            notes.revealed,
        ),
        Section("Coverage", "These were judged to another extent.", remarks=notes.coverage),
    ]
    return [section for section in every if section.items or section.choices or section.remarks]


def summary(notes: Notes) -> str:
    """How many items the headings have."""
    numbers = {
        "broken": len(notes.broken),
        "mended": len(notes.mended),
        "changed": len(notes.changed),
        "chosen differently": len(notes.chosen),
        "seen for the first time": len(notes.revealed),
        "lost or blocked": sum(each.is_regression for each in (*notes.offers, *notes.coverage)),
    }
    counts = ", ".join(f"{number:,} {words}" for words, number in numbers.items() if number)
    cases = f"the {count(notes.compared, 'case')} that both runs have"
    if counts:
        return f"Counted by cause over {cases}: {counts}."
    return f"Nothing is broken, mended or chosen differently in {cases}."
