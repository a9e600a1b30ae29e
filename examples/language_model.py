"""Runs GPT-2 forward and backward with its own GELU, then with strictops's."""

import argparse
import time

import torch
from tabulate import tabulate
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

import strictops.nn

TEXT = (
    "The ferry left at dawn, and by noon the island was only a grey line behind us. "
    "Nobody on deck said much, since the wind took the words away as soon as they were spoken. "
) * 4


def run(model: torch.nn.Module, tokens: Tensor) -> tuple[float, float, Tensor]:
    """The loss, the seconds that a second pass takes, and all the gradients."""
    for _ in range(2):
        began = time.perf_counter()
        loss = model(tokens, labels=tokens).loss
        gradients = torch.autograd.grad(loss, list(model.parameters()))
        value = loss.item()
        seconds = time.perf_counter() - began
    return value, seconds, torch.cat([gradient.flatten() for gradient in gradients])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", nargs="?", default="distilbert/distilgpt2", help="a GPT-2 folder or name"
    )
    name = parser.parse_args().model
    device = strictops.best_device()
    model = AutoModelForCausalLM.from_pretrained(name).to(device).eval()
    if model.config.model_type != "gpt2" or model.config.activation_function != "gelu_new":
        raise SystemExit(f"{name} is not a GPT-2 with the tanh form of GELU")
    tokens = AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids.to(device)

    *theirs, their_gradients = run(model, tokens)
    for block in model.transformer.h:
        block.mlp.act = strictops.nn.GELU(approximate="tanh")
    *ours, our_gradients = run(model, tokens)

    print(f"{name}, {tokens.numel()} tokens on {device}\n")
    table = [["the model's", *theirs], ["strictops", *ours]]
    print(tabulate(table, ["GELU", "loss", "seconds"], floatfmt=("", ".7f", ".3f")))
    gap = (our_gradients - their_gradients).norm() / their_gradients.norm()
    print(f"\nThe gradients differ by {gap:.1e} of their norm.")


if __name__ == "__main__":
    main()
