import argparse

import torch
from tqdm import trange

from .runner import run_case

parser = argparse.ArgumentParser(prog="python -m fuzz")
parser.add_argument("--cases", type=int, default=100_000)
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--device", type=torch.device, default="cpu")
options = parser.parse_args()

seeds = trange(options.first_seed, options.first_seed + options.cases, disable=None)
refused = sum(run_case(seed, options.device) for seed in seeds)
print(f"{options.cases} cases agree with the model; {refused} of them were rightly refused")
