"""JUnit XML: a test case for the inputs, and one per rule, under names that stay the same."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from natadv_core.check.report import Report
from natadv_core.reports.tables import caveats, real_world_lines, scope
from natadv_core.text import printable


def to_junit(report: Report) -> bytes:
    counts = {
        "tests": str(1 + len(report.rules)),
        "failures": str(sum(rule.failed for rule in report.rules)),
        "skipped": str(sum(not rule.decided for rule in report.rules)),
        "errors": str(int(bool(report.problems))),
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="natadv check")
    inputs = SubElement(suite, "testcase", classname="natadv", name="images and models are usable")
    if report.problems:
        lines = [printable(problem) for problem in report.problems]
        SubElement(inputs, "error", message=lines[0]).text = "\n".join(lines)
    SubElement(inputs, "system-out").text = "\n".join(
        map(printable, (*caveats(report), *real_world_lines(report), scope(report)))
    )
    for rule in report.rules:
        model, name, message = map(printable, (rule.model, rule.name, rule.message))
        case = SubElement(suite, "testcase", classname=model, name=name)
        if not rule.decided:
            SubElement(case, "skipped", message=message)
        elif not rule.passed:
            details = "\n".join([message, *map(printable, rule.signs)])
            SubElement(case, "failure", message=message).text = details
        SubElement(case, "system-out").text = message
    indent(root)
    data: bytes = tostring(root, "utf-8", xml_declaration=True)
    return data + b"\n"
