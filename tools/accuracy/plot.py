"""A picture of float32 error against input, for a few transforms."""

from pathlib import Path

import matplotlib.pyplot as plt
import torch

import strictops
from tools.accuracy.peers import PEERS
from tools.accuracy.truth import Truth

_RANGES = {"sigmoid": (-110, 20), "gelu": (-15, 5), "tanh_derivative": (-12, 12)}
_BINS, _PER_BIN = 300, 1000


def plot(path: Path, device: str) -> None:
    figure, panels = plt.subplots(1, len(_RANGES), figsize=(9, 2.8), sharey=True, layout="tight")
    for panel, (name, (low, high)) in zip(panels, _RANGES.items(), strict=True):
        x = torch.linspace(low, high, _BINS * _PER_BIN, device=device)
        truth = Truth.of(name, x)
        for label, function in (("torch", PEERS[name]), ("strictops", getattr(strictops, name))):
            worst = truth.errors(function(x)).reshape(_BINS, _PER_BIN).max(axis=1)
            panel.semilogy(x[::_PER_BIN].cpu(), worst, label=label)
        panel.set(title=name, xlabel="x", ylim=(0.1, 1e8))
    panels[0].set_ylabel("worst float32 error, ULP")
    panels[0].legend()
    figure.savefig(path, dpi=90)
