from .runner import run_case


def test_a_quick_run(device):
    cases = 10_000
    refused = sum(run_case(seed, device) for seed in range(cases))
    assert cases / 20 < refused < cases / 2
