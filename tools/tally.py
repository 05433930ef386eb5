"""Sums up a test run from a folder with each stage's exit status (NAME.status) and JUnit report (NAME.xml)."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    return "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"


def count(status_file: Path) -> Counter[str]:
    succeeded = int(status_file.read_text()) == 0
    report = status_file.with_suffix(".xml")
    if not report.exists():
        return Counter(["passed" if succeeded else "failed"])
    counts = Counter(map(outcome, ElementTree.parse(report).iter("testcase")))
    if not succeeded:
        counts["failed"] = max(counts["failed"], 1)  # A crash can end a stage before any test has failed.
    return counts


def in_words(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped"))


def main(folder: str) -> int:
    stages = {path.stem: count(path) for path in sorted(Path(folder).glob("*.status"))}
    print()
    for name, counts in stages.items():
        print(f"{name:>8}: {'FAILED' if counts['failed'] else 'ok':6} {counts.total()} run")
    total = sum(stages.values(), Counter[str]())
    print(in_words(total))
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
