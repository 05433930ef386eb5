"""A training step of examples/char_gpt.py's network, beside the same in PyTorch: gpt.py DEVICE [WORD...]

With `curve` it prints both losses over a run from the same start, and with `start` the time of a first step.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "examples"))

VOCABULARY, WIDTH, LAYERS, HEAD_WIDTH, RATE = 65, 384, 6, 64, 1e-3


def batch_shape(gpu: bool) -> tuple[int, int]:
    return (32, 256) if gpu else (8, 128)


def windows_for(batch: int, context: int, seed: int = 0) -> Any:
    """Walks through the vocabulary in short random steps, so that there is something to learn."""
    return np.random.default_rng(seed).integers(1, 4, (batch, context + 1)).cumsum(axis=1) % VOCABULARY


class Ours:
    def __init__(
        self, name: str, dtype: str, batch: int, context: int, width: int = WIDTH, layers: int = LAYERS
    ) -> None:
        import char_gpt
        import libmat as mat
        import libmat.numpy as xp

        self.device = mat.device(name)
        before = self.device.stats().bytes_in_use
        with mat.default_device(self.device):
            self.model = char_gpt.new_model(xp.random.default_rng(0), VOCABULARY, context, width, layers)
            self.windows = xp.array(windows_for(batch, context))
            self.optimiser = char_gpt.new_optimiser(self.model, RATE)
            with self.device.record() as self.graph:
                self.loss = char_gpt.learn(self.model, self.optimiser, self.windows, dtype)
        self.bytes = self.device.stats().bytes_in_use - before  # A launch allocates nothing.


def tree_map(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: tree_map(function, value) for key, value in tree.items()}
    return [tree_map(function, value) for value in tree] if isinstance(tree, list) else function(tree)


def random_model(context: int) -> Any:
    """The form of `char_gpt.new_model`, for a process that has no libmat."""

    def dense(inputs: int, outputs: int) -> Any:
        return {"weights": 0.02 * rng.standard_normal((inputs, outputs), "f"), "bias": np.zeros(outputs, "f")}

    rng, norm = np.random.default_rng(0), {"gain": np.ones(WIDTH, "f"), "bias": np.zeros(WIDTH, "f")}
    sides = {"qkv": (1, 3), "join": (1, 1), "up": (1, 4), "down": (4, 1)}
    block = {"norm1": norm, "norm2": norm} | {name: dense(m * WIDTH, n * WIDTH) for name, (m, n) in sides.items()}
    tables = {"tokens": dense(VOCABULARY, WIDTH)["weights"], "positions": dense(context, WIDTH)["weights"]}
    return tables | {"blocks": [block] * LAYERS, "norm": norm, "head": dense(WIDTH, VOCABULARY)}


class Theirs:
    """With autocast, fused attention and fused AdamW. Weights lie as `nn.Linear` has them."""

    def __init__(self, gpu: bool, dtype: str, model: Any, windows: Any, compiled: bool = False) -> None:
        import torch

        def place(x: Any) -> Any:
            self.leaves.append(torch.tensor(np.asarray(x), device=self.where).requires_grad_())
            return self.leaves[-1]

        def turned(tree: Any) -> Any:
            if isinstance(tree, dict):
                return {k: np.asarray(v).T.copy() if k == "weights" else turned(v) for k, v in tree.items()}
            return [turned(v) for v in tree] if isinstance(tree, list) else tree

        self.torch, self.where, self.halves = torch, "cuda" if gpu else "cpu", dtype == "bfloat16"
        self.leaves: list[Any] = []
        self.model, self.windows = tree_map(place, turned(model)), torch.tensor(windows, device=self.where)
        groups = [{"params": [p for p in self.leaves if (p.ndim > 1) == d], "weight_decay": 0.1 * d} for d in (1, 0)]
        self.optimiser = torch.optim.AdamW(groups, RATE, betas=(0.9, 0.99), fused=True, capturable=gpu)
        self.loss_of = torch.compile(self.forward) if compiled else self.forward

    def forward(self, windows: Any) -> Any:
        f, model = self.torch.nn.functional, self.model

        def dense(layer: Any, x: Any) -> Any:
            return f.linear(x, layer["weights"], layer["bias"])

        def norm(layer: Any, x: Any) -> Any:
            return f.layer_norm(x, x.shape[-1:], layer["gain"], layer["bias"])

        with self.torch.autocast(self.where, self.torch.bfloat16, self.halves, cache_enabled=False):
            x = f.embedding(windows[:, :-1], model["tokens"]) + model["positions"]
            for block in model["blocks"]:
                qkv = dense(block["qkv"], norm(block["norm1"], x)).view(*x.shape[:2], 3, -1, HEAD_WIDTH)
                attended = f.scaled_dot_product_attention(*(t.transpose(1, 2) for t in qkv.unbind(2)), is_causal=True)
                x = x + dense(block["join"], attended.transpose(1, 2).reshape(x.shape))
                x = x + dense(block["down"], f.gelu(dense(block["up"], norm(block["norm2"], x))))
            return f.cross_entropy(dense(model["head"], norm(model["norm"], x)).flatten(0, 1), windows[:, 1:].flatten())

    def step(self) -> Any:
        self.optimiser.zero_grad()
        loss = self.loss_of(self.windows)
        loss.backward()
        self.torch.nn.utils.clip_grad_norm_(self.leaves, 1)
        self.optimiser.step()
        return loss.detach()

    def captured(self) -> Callable[[], None]:
        cuda = self.torch.cuda
        cuda.synchronize()
        with cuda.stream(cuda.Stream()):
            for _ in range(3):
                self.step()
        cuda.synchronize()
        self.graph = cuda.CUDAGraph()
        with cuda.graph(self.graph):
            self.step()
        return self.graph.replay  # type: ignore[no-any-return]


def curves(name: str, dtype: str, steps: int, *sizes: int) -> tuple[list[float], list[float]]:
    """Both losses at each step, from the same start and over the same batches."""
    ours = Ours(name, dtype, *sizes)
    theirs = Theirs(name == "cuda", dtype, ours.model, windows_for(*sizes[:2]))
    pairs = []
    for seed in range(steps):
        ours.windows[...] = windows = windows_for(*sizes[:2], seed)
        theirs.windows.copy_(theirs.torch.tensor(windows))
        ours.graph.launch()
        pairs.append((ours.loss.item(), theirs.step().item()))
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def taken_on_card() -> int:
    """All that the driver has given out, once neither library holds any in a cache."""
    import libmat as mat
    import torch

    gc.collect()
    torch.cuda.empty_cache()
    mat.device("cuda").trim()
    free, total = torch.cuda.mem_get_info()
    return int(total - free)


def time_steps(name: str, dtype: str) -> float:
    """Prints each one's time and memory, and gives PyTorch's time over libmat's."""
    import torch
    from measure import race

    gpu = name == "cuda"
    taken = [taken_on_card() if gpu else 0]
    ours = Ours(name, dtype, *batch_shape(gpu))
    model = tree_map(lambda x: x.numpy().copy(), ours.model)
    ours.graph.launch()
    taken.append(taken_on_card() if gpu else 0)
    entries: dict[str, Any] = {
        "libmat, replayed": (ours.graph.launch, lambda _: ours.device.synchronize(), ours.bytes, ours)
    }
    for label in ["torch", "torch.compile"][: 1 + gpu]:
        before = torch.cuda.memory_allocated() if gpu else 0
        theirs = Theirs(gpu, dtype, model, windows_for(*batch_shape(gpu)), label != "torch")
        np.testing.assert_allclose(ours.loss.item(), theirs.step().item(), 2e-2 if theirs.halves else 1e-4)
        peak = None
        if gpu:  # Of a later step, since the first has no moments yet.
            torch.cuda.reset_peak_memory_stats()
            theirs.step()
            peak = torch.cuda.max_memory_allocated() - before
        call, wait = (theirs.captured(), lambda _: torch.cuda.synchronize()) if gpu else (theirs.step, lambda _: None)
        entries[f"{label}, {'CUDA graph' if gpu else 'eager'}"] = (call, wait, peak, theirs)
        taken.append(taken_on_card() if gpu else 0)

    times = race(*(entry[:2] for entry in entries.values()))
    for (label, (_, _, peak, _)), micros, held in zip(entries.items(), times, np.diff(taken), strict=True):
        memory = f"{peak / 2**20:8.0f} MiB in arrays" if peak else ""
        memory += f",{held / 2**20:6.0f} of the card" if gpu else ""
        print(f"{dtype:9}{label:28}{micros / 1e3:9.2f} ms{micros / times[0]:7.2f}{memory}")
    return times[1] / times[0]


def compare(name: str) -> dict[str, float]:
    types = {"f32": "float32", "bf16": "bfloat16"} if name == "cuda" else {"f32": "float32"}
    return {f"GPT {short}": time_steps(name, dtype) for short, dtype in types.items()}


def first_step(name: str, who: str) -> None:
    gpu = name == "cuda"
    if who == "libmat":
        ours = Ours(name, "bfloat16", *batch_shape(gpu))
        ours.graph.launch()
        ours.loss.item()
    else:
        Theirs(gpu, "bfloat16", random_model(batch_shape(gpu)[1]), windows_for(*batch_shape(gpu)), True).step().item()


def cold_start_seconds(name: str, who: str) -> float:
    """From the start of a process to the end of its first step, with every cache of kernels empty."""
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(
            ("MAT_CACHE_DIR", "CUDA_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"), folder
        )
        program = f"import gpt, os, time; gpt.first_step({name!r}, {who!r}); print(time.time(), flush=True)"
        start = time.time()
        end = subprocess.check_output(
            [sys.executable, "-c", program], cwd=Path(__file__).parent, env=os.environ | caches
        )
        return float(end) - start


def main(name: str, *words: str) -> None:
    if "curve" in words:
        for step, pair in enumerate(zip(*curves(name, "float32", 100, *batch_shape(name == "cuda")), strict=True), 1):
            print(f"{step:4}  libmat {pair[0]:.5f}  torch {pair[1]:.5f}")
    elif "start" in words:
        for who in ("libmat", "torch.compile"):
            print(f"first step, cold, {who:14}{cold_start_seconds(name, who):7.2f} s")
    else:
        compare(name)


if __name__ == "__main__":
    main(*sys.argv[1:])
