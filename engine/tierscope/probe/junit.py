"""A report as JUnit XML: a suite for each scenario, and a case for each run."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tierscope.probe.results import ProbeReport, Run
from tierscope_core.safety.display import inert

_NOT_XML = {0xFFFE: "<U+FFFE>", 0xFFFF: "<U+FFFF>"}


def probe_junit(report: ProbeReport) -> str:
    every = [run for scenario in report.scenarios for run in scenario.results]
    root = Element("testsuites", _totals(every), name="tierscope probe")
    for scenario in report.scenarios:
        name = _text(scenario.name)
        suite = SubElement(root, "testsuite", _totals(scenario.results), name=name)
        for run in scenario.results:
            about = {"classname": f"probe.{name}", "name": f"run {run.number}", "time": str(run.seconds)}
            case = SubElement(suite, "testcase", about)
            summaries = [_text(miss.summary) for miss in run.misses]
            if run.error:
                SubElement(case, "error", message=_text(run.error)).text = "\n".join(summaries)
            elif summaries:
                tier_label = run.misses[0].tier_label
                kind = f"tier {tier_label}" if tier_label.isdigit() else tier_label
                SubElement(case, "failure", message=summaries[0], type=kind).text = "\n".join(summaries)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _totals(runs: Sequence[Run]) -> dict[str, str]:
    return {
        "tests": str(len(runs)),
        "failures": str(sum(run.outcome == "missed" for run in runs)),
        "errors": str(sum(run.outcome == "error" for run in runs)),
        "time": f"{sum(run.seconds for run in runs):.3f}",
    }


def _text(text: str) -> str:
    return inert(text).translate(_NOT_XML)
