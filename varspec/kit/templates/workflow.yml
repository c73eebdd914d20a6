# Fails a pull request that changes how $title's variables behave.
#
# 1. Record today's behaviour, and commit $recorded:
#      $record
# 2. Replace OWNER and REF with the varspec repository and the commit that you use.
# 3. Move this file to .github/workflows/. On another CI, the last two commands are all you need.
name: varspec
on:
  pull_request:
  merge_group:
permissions:
  contents: read
jobs:
  gate:
    name: varspec  # the check to require; no other job may have this name
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install .  # build the framework as you always do
      - run: pip install "varspec @ git+https://github.com/OWNER/varspec@REF"
      - run: varspec run $adapter --baseline varspec.toml --github
