"""Times libmat beside its peers, in one process, and checks every result."""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

import libmat as mat
import numpy as np
import startup
import training
from cases import Case, awkward_shapes, large
from measure import microseconds, time_case
from peers import Libmat, Peer, Torch, installed, rivals

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def row(label: object, *cells: object) -> None:
    print(
        f"{label!s:30}" + "".join(f"{cell:14.1f}" if isinstance(cell, float) else f"{cell!s:>14}" for cell in cells),
        flush=True,
    )


class Session:
    """Each public method is a section of the report."""

    def __init__(self, device: str, alone: bool, record: Path | None) -> None:
        self.libmat = Libmat(device)
        self.name = self.libmat.device.name
        self.gpu = self.name != "cpu"
        self.side = 8192 if self.gpu else 4096
        self.peers: list[Peer] = [self.libmat, *([] if alone else rivals(self.gpu))]
        self.torch = next((peer for peer in self.peers if isinstance(peer, Torch)), None)
        self.programs = Path(os.environ["MAT_LIBRARY"]).parent / "bench"
        self.record = record

    def _copy_rate(self, side: int) -> float:
        """In bytes a microsecond: that of whoever copies fastest into an existing matrix."""
        _, times, moved = time_case(Case("copy", side, side), self.peers[:2], into=True)
        print(f"copy rate: {moved / min(times) / 1e3:.1f} GB/s")
        return moved / min(times)

    def _compare(self, cases: list[Case], rate: float | None) -> dict[str, list[float]]:
        row("microseconds, new / existing", *(peer.name for peer in self.peers), "of copy rate", "best peer / us")
        results = {}
        for case in cases:
            fresh, reused, moved = time_case(case, self.peers, into=True)
            share = f"{moved / fresh[0] / rate:.0%}" if rate else ""
            row(case, *fresh, share, f"{min(fresh[1:]) / fresh[0]:.2f}" if fresh[1:] else "")
            row("", *reused)
            results[str(case)] = fresh
        return results

    def large(self) -> None:
        """The 19 large cases"""
        results = self._compare(large(self.side), self._copy_rate(self.side))
        if self.record:
            self.record.write_text(json.dumps({"peers": [peer.name for peer in self.peers], "times": results}))
        for i, peer in enumerate(self.peers[1:], 1):
            row(
                f"geometric mean over {peer.name}",
                f"{statistics.geometric_mean(t[i] / t[0] for t in results.values()):.2f}",
            )
        if len(self.peers) > 1:
            ratios = [min(times[1:]) / times[0] for times in results.values()]
            print(
                f"over each one's fastest peer: mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}"
            )

    def shapes(self) -> None:
        """Other shapes and types, 256 MiB a matrix, as shares of the copy rate"""
        rate, names = self._copy_rate(8192), ("add", "add_row", "mul_col", "transpose")
        row("", *names)
        for dtype in ("float32", "float64", "float16", "uint8"):
            for i, (rows, cols) in enumerate(awkward_shapes(dtype)):
                if i and dtype != "float32" and not os.environ.get("MAT_BENCH_ALL_SHAPES"):
                    break
                timings = (time_case(Case(name, rows, cols, dtype), [self.libmat]) for name in names)
                row(f"{rows}x{cols} {dtype}", *(f"{moved / times[0] / rate:.0%}" for times, _, moved in timings))

    def small(self) -> None:
        """Small matrices, from Python"""
        if not self.gpu:
            self._compare(
                [Case(name, 256, 256) for name in ("add", "exp", "transpose", "sum axis0", "softmax", "bias+gelu")],
                None,
            )
        for peer in self.peers:
            x, y = (peer.place(np.ones((16, 16), np.float32)) for _ in range(2))
            row(f"x + y 16x16, {peer.name}", f"{microseconds(lambda x=x, y=y: x + y, peer.wait):.2f}")  # type: ignore[misc]

    def matmul(self) -> None:
        """Large products"""
        if not self.gpu:
            self._compare([Case("matmul", side, side) for side in (1024, 2048)], None)
        elif self.torch:
            torch = self.torch.torch
            row("microseconds, 8192x8192", "libmat", "torch", "torch / us")
            for label, dtype in [
                ("f32", torch.float32),
                ("TF32", torch.float32),
                ("f64", torch.float64),
                ("bf16", torch.bfloat16),
            ]:
                torch.backends.cuda.matmul.allow_tf32 = self.libmat.device.tf32 = label == "TF32"
                self._gpu_product(self.torch, label, torch.randn(8192, 8192, dtype=dtype, device="cuda"))

    def _gpu_product(self, peer: Torch, label: str, x: object) -> None:
        mine = mat.from_dlpack(x).to(self.libmat.device)
        theirs: mat.Matrix = mat.from_dlpack(x @ x).to(self.libmat.device)  # type: ignore[operator]
        if not mat.norm(mine @ mine - theirs).item() < 1e-2 * mat.norm(theirs).item():
            raise AssertionError(f"the {label} products differ")
        # In turns, because a long product heats the card and lowers its clock.
        turns = [
            (microseconds(lambda: mine @ mine, self.libmat.wait), microseconds(lambda: x @ x, peer.wait))
            for _ in range(3)
        ]  # type: ignore[operator]
        ours, cublas = map(statistics.median, zip(*turns, strict=True))
        row(label, ours, cublas, f"{cublas / ours:.2f}")

    def calls(self) -> None:
        """Calls from C"""
        subprocess.run([self.programs / "calls", self.name], check=True)

    def training(self) -> None:
        """A training step, in microseconds"""
        times, weights = training.time_libmat(self.libmat)
        if self.torch:
            theirs, expected = training.time_torch(self.torch)
            np.testing.assert_allclose(weights, expected, atol=1e-6)
            times |= theirs
        for name, time in times.items():
            row(name, time, f"{time / times['libmat, replayed']:.2f}")

    def startup(self) -> None:
        """First results, in milliseconds"""
        row("new fused function, again", *(f"{time:.2f}" for time in startup.first_call_milliseconds(self.name)))
        row("C process", startup.process_milliseconds(str(self.programs / "start"), self.name))
        imports = {"libmat": f", device='{self.name}'"} | (
            {"numpy": ""} if not self.gpu else {"cupy": ""} if installed("cupy") else {}
        )
        for module, options in imports.items():
            code = (
                f"import {module} as xp; x = xp.ones((16, 16), dtype='float32'{options}); print((x + x).sum().item())"
            )
            row(f"Python process, {module}", startup.python_milliseconds(code))

    def threads(self) -> None:
        """Microseconds by the number of threads"""
        if self.gpu:
            return
        most = self.libmat.device.threads
        counts = [count for count in (1, 2, 4, 8, 16, 32, 64) if count < most] + [most]
        row("", *counts)
        for name in ("add", "transpose", "sum", "softmax", "bias+gelu", "matmul"):
            side, times = 2048 if name == "matmul" else self.side, []
            for self.libmat.device.threads in counts:
                times += time_case(Case(name, side, side), [self.libmat])[0]
            row(Case(name, side, side), *times)


def main() -> None:
    sections = [name for name in vars(Session) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}; all by default")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--alone", action="store_true", help="time libmat without its peers")
    parser.add_argument("--json", type=Path, help="keep the times of the large cases here, for chart.py")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no such section: {', '.join(unknown)}")
    session = Session(arguments.device, arguments.alone, arguments.json)
    print(f"{session.name}: {session.libmat.device.description}")
    for name in arguments.sections or sections:
        section = getattr(session, name)
        print(f"\n## {section.__doc__}", flush=True)
        section()


if __name__ == "__main__":
    main()
