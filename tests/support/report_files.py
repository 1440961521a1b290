"""Reading the JUnit and SARIF files that a run gives."""

import json
from xml.etree import ElementTree


def cases(xml):
    """Each case's mark, once the totals are known to add up."""
    root = ElementTree.fromstring(xml)
    for element in (root, *root):
        counted = [len(element.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")]
        assert counted == [int(element.get(key)) for key in ("tests", "failures", "errors")]
    return {
        (case.get("classname"), case.get("name")): next(
            (e.tag for e in case if e.tag != "system-out"), "pass"
        )
        for case in root.iter("testcase")
    }


def results(text):
    (run,) = json.loads(text)["runs"]
    found = []
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        where = result["locations"][0]["physicalLocation"]
        line = where.get("region", {}).get("startLine")
        found.append((result["ruleId"], result["level"], where["artifactLocation"]["uri"], line))
    return found
