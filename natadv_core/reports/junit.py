"""JUnit XML: a test case for the inputs, and one per rule, under names that stay the same."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from natadv_core.campaigns.report import Report
from natadv_core.reports.tables import scope
from natadv_core.text import printable


def to_junit(report: Report) -> bytes:
    counts = {
        "tests": str(1 + len(report.rules)),
        "failures": str(sum(not rule.passed for rule in report.rules)),
        "errors": str(int(bool(report.problems))),
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="natadv check")
    inputs = SubElement(suite, "testcase", classname="natadv", name="images and models are usable")
    if report.problems:
        lines = [printable(problem) for problem in report.problems]
        SubElement(inputs, "error", message=lines[0]).text = "\n".join(lines)
    SubElement(inputs, "system-out").text = printable(scope(report))
    for rule in report.rules:
        case = SubElement(suite, "testcase", classname=printable(rule.model), name=rule.name)
        if not rule.passed:
            SubElement(case, "failure", message=rule.message).text = rule.message
        SubElement(case, "system-out").text = rule.message
    indent(root)
    data: bytes = tostring(root, "utf-8", xml_declaration=True)
    return data + b"\n"
