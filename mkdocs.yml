site_name: varspec
site_description: An executable specification of Variable and Parameter
site_dir: build/manual
use_directory_urls: false  # so that the built manual opens from a folder too
strict: true
hooks: [tests/tools/manual.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, spec]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: black }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: black }

plugins: [search]

markdown_extensions:
  - sane_lists
  - tables
  - toc: { permalink: true }
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format

# Paths start at the repository's root. A `*` stands for each page that it matches.
nav:
  - Home: README.md
  - Start:
      - docs/tutorial.md
      - docs/red.md
      - docs/glossary.md
  - Gate a framework:
      - docs/gate.md
      - docs/baselines.md
      - docs/performance.md
      - docs/scaling.md
  - Test a backend:
      - docs/pytorch-backends.md
      - docs/adapters.md
      - docs/protocol.md
  - Compare frameworks:
      - docs/frameworks.md
      - The matrix: docs/matrix.html
      - docs/reports.md
      - docs/page.md
  - Bugs found:
      - docs/findings.md
      - docs/findings/*.md
  - Specification:
      - spec/README.md
      - spec/[0-9]*.md
  - Reference:
      - docs/cli.md
      - docs/formats.md
      - docs/reproducers.md
      - docs/isolation.md
      - docs/varref.md
      - CHANGELOG.md
  - Contribute:
      - CONTRIBUTING.md
      - docs/architecture.md
      - docs/mutation.md
      - Seeded faults: tests/faults/README.md
      - The corpus of bugs: tests/corpus/README.md
      - Rehearsed regressions: tests/rehearsal/README.md
      - The walk through releases: tests/walk/README.md
