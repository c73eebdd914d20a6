"""MkDocs hooks that give the manual the repository's layout, so that one link works in both."""

from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
CONTENT = ["README.md", "C*.md", "docs/**/*.*", "spec/*.md", "tests/*/README.md"]
LINKED_SOURCES = [
    "LICENSE",
    "adapters/bitsandbytes.py",
    "adapters/mlx/variables.py",
    "examples/ci/bisect.sh",
    "tests/mutation/set_aside.toml",
]


def matches(pattern):
    return sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob(pattern))


def expanded(entries):
    for entry in entries:
        if isinstance(entry, dict):
            [(title, below)] = entry.items()
            yield {title: list(expanded(below))} if isinstance(below, list) else entry
        else:
            yield from matches(entry) or [entry]  # MkDocs names a page that is missing.


def on_config(config):
    config.nav = list(expanded(config.nav))


def on_files(files, config):
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path for pattern in CONTENT + LINKED_SOURCES for path in matches(pattern)]
    return Files(theme + [File(path, str(ROOT), config.site_dir, False) for path in paths])
