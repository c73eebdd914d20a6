"""The reasons that varspec writes itself, and how it tells them from a person's.

Such a reason comes with a checksum of its text and of the finding that it describes. Whoever edits
the text breaks the checksum, and so owns the reason without having to say so.
"""

from __future__ import annotations

import textwrap
import zlib
from collections.abc import Collection, Mapping
from dataclasses import replace

from msgspec import structs

from varspec.causes import Sighting, rank
from varspec.gate.baseline import Entry, Sign
from varspec.results import Finding, signature

Subject = tuple[str, Sign]
"""A clause, and a finding under it."""

_LONGEST = 200


def refreshed(
    entry: Entry, claimed: Collection[Subject], seen: Mapping[Subject, Sighting]
) -> Entry:
    """The entry with a reason that describes one of the findings that it is about to claim.

    `seen` has those of them that this run shows.
    """
    had = [(claim.clause, sign) for claim in entry.claims for sign in claim.signs]
    is_generated = any(_is_described(entry, subject) for subject in had)
    is_stale = is_generated and not any(_is_described(entry, subject) for subject in claimed)
    if not claimed or (entry.known.reason and not is_stale):
        return entry
    if seen:
        subject = min(seen, key=lambda subject: rank(seen[subject]))
        reason = _reason(seen[subject][1])
    else:  # Only other runners or other clauses are left.
        subject = min(claimed)
        reason = _reason(Finding(signature=signature(*subject[1]), message=""))
    known = structs.replace(entry.known, reason=reason)
    return replace(entry, known=known, generated=_checksum(reason, subject))


def _reason(finding: Finding) -> str:
    text = f"{finding.summary}: expected {finding.expected}, observed {finding.observed}"
    text = text if finding.observed else finding.message or finding.summary
    return textwrap.shorten(text, _LONGEST, placeholder=" ...")


def _is_described(entry: Entry, subject: Subject) -> bool:
    return entry.generated == _checksum(entry.known.reason, subject)


def _checksum(reason: str, subject: Subject) -> str:
    clause, sign = subject
    return f"{zlib.crc32(f'{reason} {clause} {sign}'.encode(errors='replace')):08x}"
