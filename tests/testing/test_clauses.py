import re
from importlib import resources

import pytest

from varspec.clauses import all_clauses, parse_chapter, select
from varspec.errors import SetupError, VarspecError
from varspec.results import Level

CHAPTER = """\
# 1. Title

### `a.first`

**MUST** (SHOULD on raw routes). One sentence
on two lines.

*Why:* Harm.

## A heading

### `a.second`

**CHOICE**. A question.

- `this` (reference): One
  way.
- `that`: Another.

*Why:* Porting.

*Since:* 1.3
"""


def test_a_chapter_is_read_whole():
    first, second = parse_chapter(CHAPTER)
    assert (first.chapter, first.level, first.raw_level) == ("1. Title", Level.MUST, Level.SHOULD)
    assert (first.text, first.reason, first.since) == ("One sentence on two lines.", "Harm.", "1.0")
    assert [(o.name, o.text, o.reference) for o in second.options] == [
        ("this", "One way.", True),
        ("that", "Another.", False),
    ]
    assert second.since == "1.3"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("*Why:* Harm.", ""),
        ("**MUST**", "**MAY**"),
        ("**CHOICE**", "**MUST**"),
        ("`that`:", "that"),
    ],
)
def test_a_misshapen_clause_is_named(old, new):
    with pytest.raises(VarspecError, match=r"a\.(first|second)"):
        list(parse_chapter(CHAPTER.replace(old, new)))


def test_no_heading_of_the_specification_is_passed_over():
    files = [f for f in resources.files("varspec.spec").iterdir() if f.name.endswith(".md")]
    headings = [id for f in files for id in re.findall(r"^### `?(\S+?)`?$", f.read_text(), re.M)]
    assert sorted(headings) == sorted(all_clauses())


def test_selection_by_id_prefix_and_glob_keeps_the_order_of_the_specification():
    chosen = [clause.id for clause in select(["write.stores", "lazy", "reinit.grad*"])]
    assert chosen == [id for id in all_clauses() if id in chosen]
    assert {id.partition(".")[0] for id in chosen} == {"lazy", "reinit", "write"}
    assert "reinit.again" not in chosen


def test_a_misspelt_clause_gets_the_nearest():
    with pytest.raises(SetupError, match=r"did you mean 'write\.stores'"):
        select(["write.store"])
