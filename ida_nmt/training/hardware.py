"""Where training runs, and at what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from ida_nmt.models.networks import Network
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.machine import DeviceName, PrecisionName
from ida_nmt.workspace.progress import log

_LARGE_MODEL = 400_000_000  # weights


def choose_device(name: DeviceName) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("PyTorch sees no CUDA device. Use --device cpu, or install a CUDA build of torch.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def choose_dtype(name: PrecisionName, device: torch.device) -> torch.dtype:
    """bf16 only where it has instructions of its own: emulated, it is several times slower than fp32."""
    if name != "auto":
        fast = name == "bf16"
    elif device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = bool(torch.cpu.get_capabilities().get("avx512_bf16")) and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if fast else torch.float32


@cache
def _onednn_is_faster_and_exact() -> bool:
    """MKL leaves the AVX-512 units of AMD's CPUs half idle. Those have no AMX, by which oneDNN would round."""
    able = torch.cpu.get_capabilities()
    return "AMD" in str(able.get("cpu_name")) and bool(able.get("avx512_bf16")) and not able.get("amx_bf16")


@contextmanager
def fast_fp32_products() -> Iterator[None]:
    """Torch gives oneDNN the fp32 products of a CPU only together with leave to round them."""
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = matmul.fp32_precision
    matmul.fp32_precision = "bf16" if _onednn_is_faster_and_exact() else before
    try:
        yield
    finally:
        matmul.fp32_precision = before


def place(network: Network, device: DeviceName, precision: PrecisionName, checkpointing: bool | None) -> Network:
    # oneDNN keeps 0.6 MB for each shape of product, and attention brings new ones with most batches.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    chosen = choose_device(device)
    large = sum(weight.numel() for weight in network.parameters()) > _LARGE_MODEL
    network.compute.checkpointing = large if checkpointing is None else checkpointing
    network.compute.dtype = choose_dtype(precision, chosen)
    log.info("Computing on %s in %s.", chosen, str(network.compute.dtype).removeprefix("torch."))
    return network.to(chosen)
