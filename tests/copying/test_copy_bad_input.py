import pytest
import torch

import strictops


@pytest.mark.parametrize("copy", [strictops.copy_, strictops.copy_flat_])
@pytest.mark.parametrize(
    ("dtype", "shape", "options", "error", "message"),
    [
        (torch.float32, (4,), {}, RuntimeError, r"src has shape \[4\] and dst has shape \[2, 3\]"),
        (torch.float32, (2, 2, 3), {}, RuntimeError, r"src has shape \[2, 2, 3\]"),
        (torch.float32, (2, 3), {"overflow": "clip"}, ValueError, "overflow is 'clip'; expected"),
        (torch.float32, (2, 3), {"rounding": "up"}, ValueError, "rounding is 'up'; expected"),
        (torch.float32, (2, 3), {"overflow": "wrap"}, ValueError, "destination is float32"),
        (torch.bool, (2, 3), {"overflow": "wrap"}, ValueError, "destination is bool"),
        (torch.complex64, (2, 3), {}, TypeError, "destination is complex64"),
    ],
)
def test_nothing_is_written(device, copy, dtype, shape, options, error, message):
    dst = torch.zeros(2, 3, dtype=dtype, device=device)
    with pytest.raises(error, match=f"strictops.{copy.__name__}: .*{message}"):
        copy(dst, torch.ones(shape, device=device), **options)
    assert not dst.any()


@pytest.mark.parametrize("copy", [strictops.copy_, strictops.copy_flat_])
@pytest.mark.parametrize("view", [lambda x: x[:2].expand(3, 2), lambda x: x.unfold(0, 2, 1)])
def test_a_destination_that_overlaps_itself(device, copy, view):
    storage = torch.zeros(4, device=device)
    with pytest.raises(RuntimeError, match="dst overlaps itself"):
        copy(view(storage), torch.ones(3, 2, device=device))
    assert not storage.any()
    assert copy(view(storage), torch.ones(3, 2, device=device), ignore_overlaps=True).all()


def test_a_memory_format_of_another_rank(device):
    with pytest.raises(ValueError, match="x has 3 dimensions; expected 4"):
        strictops.convert(torch.ones(1, 2, 3, device=device), memory_format=torch.channels_last)


def test_a_meta_tensor_has_no_values_to_give():
    with pytest.raises(RuntimeError, match="meta tensor"):
        strictops.convert(torch.ones(2, device="meta"), device="cpu")
    with pytest.raises(RuntimeError, match="meta tensor"):
        strictops.copy_(torch.ones(2), torch.ones(2, device="meta"))
