"""The next-item network's events a second, beside the same network in eager PyTorch (pip install torch)."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

from common import Result, Settings, output_of, table

WINDOW, HIDDEN, BATCH = 20, 128, 512
EVENTS = 1_000_000


def rate_of_pytorch(model: Path) -> float:
    """Windows and targets are on the GPU beforehand, and Adam is the fused one."""
    import torch

    inputs = torch.from_numpy(np.load(model / "item_factors.npy")).cuda()
    items, factors = inputs.shape
    inputs = torch.cat([inputs / inputs.norm(dim=1).mean(), inputs.new_zeros(1, factors)])
    events = torch.from_numpy(np.load(model / "seen_items.npy")).cuda().long()
    starts = np.load(model / "seen_offsets.npy")
    ages = torch.from_numpy(np.arange(len(events)) - np.repeat(starts[:-1], np.diff(starts))).cuda()
    examples = torch.nonzero(ages).ravel()
    examples = examples[torch.randperm(len(examples))]
    back = torch.arange(1, WINDOW + 1).cuda()
    windows = torch.where(back <= ages[examples, None], events[examples[:, None] - back], items)
    batches = list(zip(windows.split(BATCH), events[examples].split(BATCH), strict=True))

    memory = torch.nn.Parameter((0.8 ** (back - 1.0))[:, None].repeat(1, factors))
    first, second = torch.nn.Linear(factors, HIDDEN, False).cuda(), torch.nn.Linear(HIDDEN, factors, False).cuda()
    output = torch.nn.Linear(factors, items).cuda()
    output.weight.data.copy_(inputs[:-1])
    adam = torch.optim.Adam([memory, first.weight, second.weight, *output.parameters()], 3e-3, fused=True)
    for _epoch in range(2):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for window, target in batches:
            z = (inputs[window] * memory).sum(1)
            loss = torch.nn.functional.cross_entropy(output(0.3 * z + second(first(z).relu())), target)
            adam.zero_grad()
            loss.backward()
            adam.step()
        torch.cuda.synchronize()
    return len(examples) / (time.perf_counter() - start)


def run(settings: Settings) -> tuple[Result, str]:
    rates = {}
    with tempfile.TemporaryDirectory() as folder:
        data, base, model = (Path(folder, name) for name in ("events.csv", "base", "model"))
        output_of(settings.program, "generate", "--shape", "ml20m", "--entries", EVENTS, "--output", data)
        flags = ["--device", "cuda", "--quiet", "--overwrite", "--json"]
        output_of(settings.program, "train", data, "--feedback", "implicit", "--output", base, *flags)
        rates["eager PyTorch, softmax"] = rate_of_pytorch(base)
        for loss in ("softmax", "nce"):
            job = ["sequence", base, data, "--output", model, "--file-order", "--loss", loss, "--epochs", 2]
            output_of(settings.program, *job, *flags)
            last = json.loads((model / "history.jsonl").read_text().splitlines()[-1])
            # A user's first event is no example, and the last is held out if there are three.
            lengths = np.diff(np.load(base / "seen_offsets.npy"))
            rates[f"halfstep, {loss}"] = float(np.sum(lengths - 1 - (lengths > 2)) / last["seconds"])
    peer = next(iter(rates.values()))
    rows: list[list[object]] = [[name, f"{rate:,.0f}", f"{rate / peer:.1f}x"] for name, rate in rates.items()]
    return {"events_per_second": rates}, table(["26,744 items, batches of 512", "Events a second", "Ratio"], rows)
