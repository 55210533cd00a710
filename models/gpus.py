"""Which GPU a job's process computes on. Importing this loads no torch; calling it does."""


def count_gpus() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def use_gpu(number: int) -> None:
    import torch

    torch.cuda.set_device(number)
