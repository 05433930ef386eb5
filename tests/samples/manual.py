"""Runs the manual's samples of one language against the libmat that the environment finds.

    manual.py c|python CHECKOUT

docs/development.md has the rules that samples follow.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TESTED_WITH_THE_PACKAGE = "python.md"
BLOCK = re.compile(r"(?ms)^```(?P<language>\S*)\n(?P<code>.*?)^```\n(?:\s*^```text\n(?P<output>.*?)^```$)?")
AROUND_FRAGMENTS = """\
#include <mat/mat.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(mat_status status) {
    if (status == MAT_OK) return;
    fprintf(stderr, "%%s\\n", mat_last_error());
    exit(1);
}

int main(void) {
    mat_device *device;
    check(mat_device_open(&device, "cpu"));
    {
%s
    }
}
"""


@dataclass
class Sample:
    code: str
    outputs: list[str]


def samples_of(page: Path, language: str) -> list[Sample]:
    """Each whole program of a page, then one made of all its other blocks."""
    text = page.read_text(encoding="utf-8")
    programs, fragments = [], []
    for block in BLOCK.finditer(text):
        if block["language"] != language:
            continue
        line = text.count("\n", 0, block.start("code")) + 1
        place = f'#line {line} "{page}"\n' if language == "c" else ""
        sample = Sample(place + block["code"], [block["output"]] if block["output"] else [])
        (programs if language == "c" and "int main(" in sample.code else fragments).append(sample)
    if fragments:
        code = "".join(fragment.code for fragment in fragments)
        outputs = [output for fragment in fragments for output in fragment.outputs]
        programs.append(Sample(AROUND_FRAGMENTS % code if language == "c" else code, outputs))
    return programs


def prepare(folder: Path, sample: Sample, language: str) -> list[str]:
    """Builds a sample, and gives the command that runs it."""
    source = folder / ("sample.c" if language == "c" else "sample.py")
    source.write_text(sample.code, encoding="utf-8")
    if language == "python":
        return [sys.executable, str(source)]
    libmat = shlex.split(subprocess.check_output(["pkg-config", "--cflags", "--libs", "libmat"], text=True))
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run([*compiler, "-Wall", "-Wextra", "-Werror", source, *libmat, "-lm"], cwd=folder, check=True)
    return [str(folder / "a.out")]


def passes(sample: Sample, language: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            printed = subprocess.check_output(prepare(Path(folder), sample, language), cwd=folder, text=True)
        except subprocess.CalledProcessError as error:
            print(error)
            return False
    missing = [output for output in sample.outputs if output not in printed]
    for output in missing:
        print(f"The page shows:\n{output}but the sample prints:\n{printed}")
    return not missing


def main(language: str, checkout: str) -> int:
    results = []
    for page in sorted([*Path(checkout).glob("*.md"), *Path(checkout).glob("docs/*.md")]):
        for sample in samples_of(page, language) if page.name != TESTED_WITH_THE_PACKAGE else []:
            results.append(passes(sample, language))
            print(f"{page.name}: {'ok' if results[-1] else 'FAILED'}", flush=True)
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
