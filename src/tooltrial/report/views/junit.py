"""Gates as JUnit XML. A wrong trial is no failed test: the file is red exactly when the command exits with 1."""

import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tooltrial.report.summary.model import GateResult
from tooltrial.system.terminal import printable


def junit_xml(suite_name: str, gates: Sequence[GateResult], details: Mapping[str, str], output: str) -> str:
    """`details` holds, by arm, what to add to the message of a gate that failed."""
    failures = sum(not gate.passed for gate in gates)
    counts = {"tests": str(max(1, len(gates))), "failures": str(failures), "errors": "0"}
    name = _legal(suite_name)
    root = Element("testsuites", counts, name="tooltrial")
    suite = SubElement(root, "testsuite", counts, name=name, skipped=str(int(not gates)))
    for gate in gates:
        case = SubElement(suite, "testcase", classname=name, name=_legal(gate.name))
        if not gate.passed:
            failure = SubElement(case, "failure", message=_legal(gate.message))
            failure.text = _legal(f"{gate.message}\n{details.get(gate.arm or '', '')}".strip())
        SubElement(case, "system-out").text = _legal(gate.message)
    if not gates:  # some readers refuse a file without a test
        SubElement(SubElement(suite, "testcase", classname=name, name="gates"), "skipped", message="No gate was set.")
    SubElement(suite, "system-out").text = _legal(output)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _legal(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
