import hypothesis
import pytest
import torch

import strictops

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

GPU_COUNT = torch.cuda.device_count() if "cuda" in strictops.info().backends else 0
DEVICES = ["cpu", "cuda:0"] if GPU_COUNT else ["cpu"]


def pytest_report_header():
    return [str(strictops.info()), f"devices: {', '.join(DEVICES)}"]


@pytest.fixture(params=DEVICES, scope="session")
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session")
def gpu():
    if GPU_COUNT < 1:
        pytest.skip("needs a GPU")
    return torch.device("cuda:0")


@pytest.fixture(scope="session")
def second_gpu():
    if GPU_COUNT < 2:
        pytest.skip("needs two GPUs")
    return torch.device("cuda:1")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
