"""Writes a C file that holds each input as a string named after it: embed.py OUTPUT INPUT..."""

import sys
from pathlib import Path

with open(sys.argv[1], "w") as output:
    for source in map(Path, sys.argv[2:]):
        codes = ",".join(str(byte) for byte in source.read_bytes())
        print(f"const char text_of_{source.stem}[] = {{{codes},0}};", file=output)
