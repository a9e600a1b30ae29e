"""Run all 2^32 float32 inputs of transforms through strictops, and judge every result.

  python -m tools.sweep exp log    sweep these; a stopped sweep resumes, a failed one starts again
  python -m tools.sweep --record   sweep all that are left, and write tools/sweep/record.json
  python -m tools.sweep --digest   only show that the results are still those that were judged

Each process uses one thread. Start several with one --state, and they share out the functions.
"""

import argparse
import json
import sys
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from tqdm import tqdm

import strictops
from tools import reference
from tools.sweep import checker
from tools.sweep.sweep import INPUTS, RECORD, WRONG_LIMIT, Sweep, from_bits, run

_STEP = 1 << 26


def _steps(name: str, start: int) -> "tqdm[int]":
    steps = range(start, INPUTS, _STEP)
    return tqdm(steps, name, INPUTS // _STEP, initial=start // _STEP, leave=False, disable=None)


def _report(sweep: Sweep) -> None:
    print(
        f"{sweep.name}: {len(sweep.wrong)} wrong in {sweep.checked:,} inputs"
        f" ({sweep.by_mpfr:,} judged by MPFR)"
    )
    for bits in sweep.wrong[:: len(sweep.wrong) // 20 + 1]:
        x, result, right = (f"{from_bits(b).hex()} ({b:08x})" for b in bits)
        print(f"  {x} gives {result}, not {right}")


def _sweep(name: str, path: Path, device: str, restart: bool) -> bool:
    sweep = Sweep.load(path) if path.exists() and not restart else Sweep(name)
    if sweep.wrong:
        sweep = Sweep(name)
    if sweep.proved:
        print(f"{name}: swept before; --digest checks that it has not changed, --restart repeats")
        return True
    for start in _steps(name, sweep.checked):
        sweep.check(getattr(strictops, name), start, start + _STEP, device)
        sweep.save(path)
        if len(sweep.wrong) >= WRONG_LIMIT:
            break
    _report(sweep)
    return sweep.proved


def _compare_digest(name: str, path: Path, device: str) -> bool:
    """Against the sweep in the state folder if that is finished, else against the record."""
    if path.exists() and (sweep := Sweep.load(path)).proved:
        proved = sweep.summary()["digest"]
    else:
        proved = json.loads(RECORD.read_text()).get(name, {}).get("digest")
    if proved is None:
        print(f"{name}: never swept")
        return False
    total = sum(
        checker.digest(x, results)
        for start in _steps(name, 0)
        for x, results in run(getattr(strictops, name), start, start + _STEP, device)
    )
    same = f"{total % 2**64:016x}" == proved
    print(f"{name}: {'unchanged' if same else 'CHANGED since its sweep'}")
    return same


def _write_record(state: Path) -> None:
    record = json.loads(RECORD.read_text())
    sweeps = map(Sweep.load, state.glob("*.json"))
    record |= {sweep.name: sweep.summary() for sweep in sweeps if sweep.proved}
    RECORD.write_text(json.dumps(record, indent=1, sort_keys=True) + "\n")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "python -m tools.sweep", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="default: all 54 without parameters")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--state", type=Path, default=Path("build/sweep"), help="progress folder")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--restart", action="store_true", help="forget earlier progress")
    mode.add_argument("--digest", action="store_true", help="compare digests instead of judging")
    parser.add_argument("--record", action="store_true", help="record the sweeps with none wrong")
    args = parser.parse_args(argv)
    if unknown := [name for name in args.names if name not in reference.PLAIN]:
        parser.error(f"cannot sweep {', '.join(unknown)}; choose from {', '.join(reference.PLAIN)}")

    torch.set_num_threads(1)
    args.state.mkdir(parents=True, exist_ok=True)
    failed = False
    for name in args.names or reference.PLAIN:
        path = args.state / f"{name}.json"
        try:
            with FileLock(path.with_suffix(".lock"), timeout=0):
                if args.digest:
                    failed |= not _compare_digest(name, path, args.device)
                else:
                    failed |= not _sweep(name, path, args.device, args.restart)
        except Timeout:
            print(f"{name}: skipped, as another process has it")
        sys.stdout.flush()
    if args.record:
        _write_record(args.state)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
