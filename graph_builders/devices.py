"""Where networks run, and in what precision the pretrained ones do."""

import torch

from graph_builders.errors import InputError

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "int8": torch.int8}


def default_device() -> torch.device:
    """The machine's accelerator, or the CPU. Every default device in the library comes from here."""
    device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    return device or torch.device("cpu")


def choose_device(name: str | torch.device | None) -> torch.device:
    """The device that a user named, or the default. One that this machine lacks is refused."""
    if name is None:
        return default_device()
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(f"no device is called {name!r}; give one such as cpu, cuda, cuda:1 or mps") from error
    if device.type == "cpu":
        return device
    kind = default_device().type
    names = [] if kind == "cpu" else [f"{kind}:{index}" for index in range(torch.accelerator.device_count())]
    if f"{device.type}:{device.index or 0}" not in names:
        raise InputError(f"this machine has no device {device}; choose from {', '.join(['cpu', *names])}")
    return device


def choose_dtype(precision: str | None, device: torch.device) -> torch.dtype:
    """The precision that a user named. The default is bfloat16 where the hardware has it, and float32 elsewhere."""
    if precision is None:
        return torch.bfloat16 if _has_bfloat16(device) else torch.float32
    if precision not in _PRECISIONS:
        raise InputError(f"no precision is called {precision!r}; choose from {', '.join(_PRECISIONS)}")
    if precision == "int8" and not (device.type == "cpu" and torch.cpu.get_capabilities().get("avx2")):
        raise InputError(f"int8 needs an x86 CPU with AVX2, which the device {device} is not; give another precision")
    return _PRECISIONS[precision]


def choose_float_dtype(precision: str | None, device: torch.device) -> torch.dtype:
    """The same for a network that has no form in integers, and so takes float32 for int8."""
    dtype = choose_dtype(precision, device)
    return dtype if dtype.is_floating_point else torch.float32


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for it. PyTorch emulates them elsewhere, at a fraction of float32's speed."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
