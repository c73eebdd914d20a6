"""A crash or a hang costs one case, and is named."""

import json
import signal

import pytest

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX processes")

HOLD_THE_GIL = "ctypes.PyDLL(None).sleep(600)"


def bad_route(statement, when="not array.any()"):
    """A route of `write` that comes first in the order of cases."""
    return f"""
        def write(self, v, array):
            if {when}:
                {statement}
            v["value"] = array
            return v

        write__sound = Toy.write
    """


def stores(project, *flags):
    ended = project.run("mine.py", "--clause", "write.stores", *flags)
    assert ended.verdicts["write.stores[write=sound]"] == "pass"
    assert ended.report["complete"]
    return ended, ended.results["write.stores[default]"]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("ctypes.string_at(0)", "SIGSEGV"),
        ("os.abort()", "SIGABRT"),
        ("os._exit(0)", "exit status 0"),
        ("raise type('Panic', (BaseException,), {})('in Rust')", "exit status 1"),
    ],
)
def test_a_crash_costs_one_case_and_names_its_route(project, statement, cause):
    project.adapter(bad_route(statement))
    ended, result = stores(project)
    [finding] = result["findings"]
    assert (ended.status, result["verdict"]) == (1, "crash")
    assert finding["signature"] == "the process survives: write crashes [zero]"
    assert cause in finding["observed"]
    assert sorted(path.name for path in project.folder.iterdir()) == ["mine.py"]


def test_what_a_crash_last_wrote_is_on_the_terminal_alone(project):
    project.adapter(bad_route("os.write(2, b'check' + b' failed'); os.abort()"))
    ended, _ = stores(project, "--baseline", "b.toml", "--update-baseline")
    assert "check failed" in ended.out
    assert (
        "check failed" not in project.report.read_text() + (project.folder / "b.toml").read_text()
    )


def test_the_reproducer_of_a_crash_crashes(project):
    project.adapter(bad_route("ctypes.string_at(0)"))
    _, result = stores(project)
    assert project.python("-c", result["findings"][0]["reproducer"]).status == -signal.SIGSEGV


def test_a_hang_that_holds_the_gil_is_a_timeout(project):
    project.adapter(bad_route(HOLD_THE_GIL))
    ended, result = stores(project, "--timeout", "1")
    assert (ended.status, result["verdict"]) == (1, "timeout")
    assert result["findings"][0]["signature"] == "the process survives: write hangs [zero]"


@pytest.mark.parametrize(
    "fork",
    [
        pytest.param("ctypes.PyDLL(None).fork() or time.sleep(600)", id="native"),
        pytest.param("os.fork() or linger()", id="in-a-session-of-its-own"),
    ],
)
def test_a_forked_child_that_outlives_its_worker_holds_nothing_up(project, fork):
    linger = f"""
        def linger():
            os.setsid()
            while not os.path.exists({str(project.outside / "done")!r}):
                time.sleep(0.1)
            os._exit(0)
    """
    project.adapter(bad_route(f"{fork}; time.sleep(0.1); os.abort()"), top=linger)
    try:
        assert stores(project)[1]["verdict"] == "crash"
    finally:
        (project.outside / "done").touch()


def test_a_death_that_the_retry_does_not_repeat_is_red_until_a_flaky_entry_claims_it(project):
    flags = ["mine.py", "--clause", "write.stores", "-n1", "--baseline", "b.toml"]
    project.adapter("write__sound = Toy.write")
    assert project.run(*flags, "--update-baseline").status == 0
    project.adapter(
        """
        def write(self, v, array):
            self.is_corrupt = True
            return super().write(v, array)

        def write__sound(self, v, array):
            if hasattr(self, "is_corrupt"):
                os.abort()
            return super().write(v, array)
        """
    )
    ended = project.run(*flags)
    result = ended.results["write.stores[write=sound]"]
    assert (ended.status, result["verdict"], result["examples"]) == (1, "crash", 2)
    [finding] = result["findings"]
    assert finding["signature"] == "the process survives: write.sound crashes [intermittent]"

    outputs = {"--markdown": "a.md", "--junit": "a.xml", "--html": "a.html"}
    ended = project.run(*flags, "--update-baseline", *sum(outputs.items(), ()))
    assert ended.status == 0
    assert 'status = "flaky"' in (project.folder / "b.toml").read_text()
    texts = [ended.out, *((project.folder / name).read_text() for name in ("a.md", "a.xml"))]
    assert all("SIGABRT" in text for text in texts)
    assert "crash" in (project.folder / "a.html").read_text()


def test_a_known_crash_hides_no_other_example(project):
    flags = ["mine.py", "--clause", "write.stores", "-n1", "--baseline", "b.toml"]
    crash = "def write(self, v, array): return {} if array[0] == 0 else os.abort()"
    project.adapter(crash.format("Toy.write(self, v, array)"))
    ended = project.run(*flags, "--update-baseline")
    result = ended.results["write.stores[default]"]
    assert (ended.status, result["examples"], result["left_out"]) == (0, 1, ["ordinary"])
    project.adapter(crash.format("v"))
    ended = project.run(*flags)
    assert [(c["signature"], c["red"]) for c in ended.report["gate"]["changes"]] == [
        ("the values are stored: values unchanged [zero]", True)
    ]


def test_a_crash_in_a_substitute_is_its_own_finding_and_can_be_recorded(project):
    flags = ["mine.py", "--clause", "write.stores", "-n1", "--baseline", "b.toml"]
    project.adapter("def read__second(self, v): os.abort()")
    result = project.run(*flags, "--update-baseline").results["write.stores[default]"]
    assert [finding["signature"] for finding in result["findings"]] == [
        f"the process survives: read.second crashes [{label} by read.second]"
        for label in ("ordinary", "zero")
    ]
    assert result["examples"] == 2
    assert project.run(*flags).status == 0


def test_a_crash_in_a_control_is_journalled(project):
    body = """
        def write(self, v, array):
            if array.ndim == 2:
                os.abort()
            return int("a refusal")

        write__sound = Toy.write
    """
    project.adapter(body)
    finding = stores(project)[1]["findings"][0]
    assert project.python("-c", finding["reproducer"]).status == -signal.SIGABRT


def test_a_crash_after_the_last_case_costs_nothing(project):
    project.adapter(top="import atexit; atexit.register(os.abort)")
    assert project.run("mine.py").status == 0


def test_a_crash_on_a_drawn_example_keeps_what_the_fixed_ones_found(project):
    project.adapter(bad_route("return os.abort() if array.any() else v", when="array[0] != 1"))
    _, result = stores(project, "--profile", "deep")
    assert result["verdict"] == "crash"
    assert [(f["signature"], f["drawn"]) for f in result["findings"]] == [
        ("the values are stored: values unchanged [zero]", False),
        ("the process survives: write crashes [ordinary]", True),
    ]


@pytest.mark.parametrize(("profile", "seconds"), [("gate", 0.8), ("deep", 0.1)])
def test_the_timeout_is_for_each_call(project, profile, seconds):
    project.adapter(bad_route(f"time.sleep({seconds})", when="True"))
    _, result = stores(project, "--profile", profile, "--timeout", "1.5")
    assert result["examples"] * seconds > 1.5
    assert (result["verdict"], result["first_try"]) == ("pass", "")


def test_after_one_quarantine_a_route_gets_one_chance(project):
    crashes = "def clone(self, v): os.abort()\ndef write(self, v, array): os.abort()"
    project.adapter(crashes)
    ended = project.run("mine.py", "-n1")
    assert (ended.status, ended.report["complete"]) == (1, True)
    assert "Quarantined for crashes or hangs: clone, write." in ended.out  # write has two cases


def test_hundreds_of_crashes_end_in_a_quarantine_and_no_case_is_dropped(project):
    project.adapter("def clone(self, v): os.abort()")
    ended = project.run("mine.py", "-n2", "--baseline", "new.toml", "--update-baseline")
    copies = [result for result in ended.report["results"] if result["clause"] == "copy.many"]
    blocked = [result for result in copies if result["verdict"] == "blocked"]
    assert (ended.status, ended.report["complete"], len(copies), len(blocked)) == (
        1,
        True,
        300,
        297,
    )
    assert all("clone crashed or hung" in result["reason"] for result in blocked)
    assert ended.verdicts["write.stores[default]"] == "pass"
    assert "new.toml was not updated" in ended.out
    assert "--max-crashes" in ended.out
    project.write("red.json", json.dumps(ended.report))
    accepted = project.varspec("accept", "red.json", "--baseline", "new.toml")
    assert (accepted.status, "a quarantine hid cases" in accepted.err) == (2, True)
    assert not (project.folder / "new.toml").exists()


def test_known_crashes_bring_no_quarantine_and_pass_xdists_limit_on_restarts(project):
    project.adapter("def clone(self, v): os.abort()")
    flags = ["mine.py", "-n1", "--clause", "copy", "--baseline", "known.toml"]
    ended = project.run(*flags, "--shard", "1/50", "--update-baseline", "--max-crashes", "7")
    assert (ended.status, list(ended.verdicts.values())) == (0, ["crash"] * 6)
    ended = project.run(*flags, "--shard", "1/150", "--max-crashes", "1")
    assert (ended.status, list(ended.verdicts.values())) == (0, ["crash"] * 2)


def test_deaths_that_no_retry_repeats_are_bounded_too(project):
    project.adapter(
        """
        def clone(self, v):
            if "PYTEST_XDIST_WORKER" in os.environ:
                os.abort()
            return dict(v)
        """
    )
    ended = project.run("mine.py", "-n1", "--clause", "copy", "--max-crashes", "1")
    assert (ended.status, len(ended.results)) == (3, 5)
    assert "raise --max-crashes" in ended.report["incomplete_reason"]
    assert "295 of 300 cases did not run" in ended.report["incomplete_reason"]


def test_a_crash_on_import_ends_the_run(project):
    project.adapter(top="ctypes.string_at(0)")
    assert project.run("mine.py", "-n2").is_refusal("SIGSEGV", "on import", "-n 0")


def test_a_hang_on_import_ends_the_run(project):
    project.adapter(top=HOLD_THE_GIL)
    assert project.run("mine.py", "--timeout", "0.1").is_refusal("hung for 1 s", "--timeout")
