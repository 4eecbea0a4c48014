import pytest
import torch

from graph_builders import InputError
from graph_builders.devices import choose_device, choose_dtype, choose_float_dtype


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)


def test_the_default_is_the_accelerator(two_gpus):
    assert [str(choose_device(name)) for name in (None, "cpu", "cuda", "cuda:1")] == ["cuda", "cpu", "cuda", "cuda:1"]


@pytest.mark.parametrize(
    ("name", "message"), [("cuda:2", "cpu, cuda:0, cuda:1"), ("mps", "no device mps"), ("gpu", "called")]
)
def test_a_device_that_is_not_there_is_refused(two_gpus, name, message):
    with pytest.raises(InputError, match=message):
        choose_device(name)


@pytest.mark.parametrize(("has_it", "default"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bfloat16_is_the_default_only_where_the_processor_has_it(monkeypatch, has_it, default):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_it})
    assert choose_dtype(None, torch.device("cpu")) == default
    assert choose_dtype("float32", torch.device("cpu")) == torch.float32
    with pytest.raises(InputError, match="float32, bfloat16"):
        choose_dtype("half", torch.device("cpu"))


@pytest.mark.parametrize(("device", "has_avx2"), [("cuda", True), ("cpu", False)])
def test_int8_is_refused_where_it_cannot_run(monkeypatch, device, has_avx2):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": has_avx2})
    with pytest.raises(InputError, match="int8 needs an x86 CPU"):
        choose_dtype("int8", torch.device(device))


def test_a_network_with_no_form_in_integers_takes_float32_for_int8(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    chosen = [choose_float_dtype(name, torch.device("cpu")) for name in ("int8", "bfloat16")]
    assert chosen == [torch.float32, torch.bfloat16]
