"""What a baseline tells those who review its diff, and may never have heard of varspec."""

TOP = """\
# How this framework's variables behave today, as varspec's gate accepts it. A changed line means
# that a user of the framework would see a difference; the comment above each part says which.
# `--update-baseline` and `varspec accept` keep the file current, and keep what you write in it.
"""
RUNNER = """\
# What is tested on each kind of machine. A route is one way to spell an operation. If a route, a
# device or a dtype is removed, nothing tests it any more.
"""
CHOICES = """\
# Where the specification allows several behaviours, the one that the framework has. A changed line
# is no bug, but may break users' code. `varspec explain CLAUSE` says what each option means.
"""
NOT_RUN = """\
# Cases that cannot run. An added line hides any bug in them; a removed one is tested again.
"""
KNOWN = """\
# What is wrong today, with an entry for each cause. An added line of `findings` accepts a failure,
# and a removed one is no longer seen. A changed `symptom` still fails, in another way; more `cases`
# or `examples` mean that the failure has spread. Reword a `generated` reason, and it is yours.
"""
