"""JUnit XML. A test case fails exactly when it turns the run red, so that CI and varspec agree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from varspec.report import overview
from varspec.report.breaches import findings
from varspec.report.changes import LABELS
from varspec.report.describe import describe_result
from varspec.report.overview import ERROR_READINGS
from varspec.report.scores import outcomes
from varspec.report.text import one_line, printable
from varspec.results import Change, Clause, Report, Result, Verdict


def render(report: Report) -> bytes:
    red = defaultdict(list)
    for change in report.gate.changes if report.gate else ():
        if change.red:
            red[change.clause, change.case].append(change)
    suite = Element("testsuite", name=one_line(f"varspec {report.adapter.name}"))
    _add_properties(suite, report)
    judged = outcomes(report)
    for outcome in judged:
        for result in outcome.results:
            case = _add_case(suite, report, result.clause, result.case, result.seconds)
            changes = red.pop((result.clause, result.case), [])
            _add_verdict(case, report, result, outcome.clause, changes)
    for (clause, name), changes in red.items():  # what is lost has no result to hang on
        case = _add_case(suite, report, clause or "baseline", name or "changes")
        _add(case, "failure", str(changes[0].kind), changes[0].message, _explain(changes, report))
    if not report.complete:
        why = overview.conclusion(report, judged)[1]
        _add(_add_case(suite, report, "run", "complete"), "error", "incomplete", why, why)
    root = Element("testsuites", name="varspec")
    root.append(suite)
    for element in (root, suite):
        element.attrib.update(_totals(suite), time=f"{report.run.seconds:.3f}")
    suite.set("timestamp", one_line(report.run.started))
    ElementTree.indent(root, " ")
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _add_properties(suite: Element, report: Report) -> None:
    properties = SubElement(suite, "properties")
    for name, value in {
        "framework": overview.title(report),
        "devices": ", ".join(report.adapter.devices),
        "settings": overview.settings(report),
    }.items():
        SubElement(properties, "property", name=name, value=one_line(value))


def _add_case(suite: Element, report: Report, group: str, name: str, seconds: float = 0) -> Element:
    # With the adapter in the class name, the files of several frameworks can be merged.
    classname = one_line(f"{report.adapter.name}.{group}")
    time = f"{seconds:.3f}"
    return SubElement(suite, "testcase", classname=classname, name=one_line(name), time=time)


def _add_verdict(
    case: Element, report: Report, result: Result, clause: Clause, changes: Sequence[Change]
) -> None:
    verdict = str(result.verdict)
    if changes:
        text = f"{_explain(changes, report)}\n\n{describe_result(result, clause)}"
        _add(case, "failure", str(changes[0].kind), changes[0].message, text)
    elif result.verdict is Verdict.ERROR:
        _add(case, "error", verdict, result.reason, f"{result.reason}\n\n{ERROR_READINGS}")
    elif result.verdict.is_breach:
        finding = findings(result)[0]
        if report.gate is None and result.fails_run(strict=report.run.strict):
            _add(case, "failure", verdict, finding.message, describe_result(result, clause))
        else:  # as pytest writes an expected failure: it is no pass, and fails nothing
            known = finding.known
            why = f"{known.status}: {known.reason}" if known else f"{result.level} breached"
            text = describe_result(result, clause, reproducer=False)
            _add(case, "skipped", verdict, f"{why}: {finding.message}", text)
    elif result.verdict is not Verdict.PASS:
        _add(case, "skipped", verdict, f"{verdict}: {result.reason}")
    if result.choice:
        SubElement(case, "system-out").text = one_line(f"choice: {result.choice}")


def _explain(changes: Sequence[Change], report: Report) -> str:
    lines = [one_line(f"{LABELS[change.kind]}: {change.message}") for change in changes]
    return "\n".join(filter(None, [*lines, overview.how_to_accept(report)]))


def _add(case: Element, tag: str, kind: str, message: str, text: str = "") -> None:
    SubElement(case, tag, type=kind, message=one_line(message, 300)).text = printable(text) or None


def _totals(suite: Element) -> dict[str, str]:
    paths = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}
    return {name: str(len(suite.findall(f"testcase/{path}"))) for name, path in paths.items()}
