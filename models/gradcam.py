"""Grad-CAM (Selvaraju et al. 2017) for any number of spatial axes."""

from collections.abc import Callable

import torch
from torch import Tensor

Stage = Callable[[Tensor], Tensor]


def grad_cam(trunk: Stage, head: Stage, image: Tensor) -> tuple[Tensor, Tensor]:
    """Logits, and one map a class at the trunk's resolution, for one channels-first image.

    The trunk runs once, without gradients, and only the head is differentiated. That gives the
    same map as a full backward pass and leaves no hook on a shared model.
    """
    with torch.no_grad():
        features = trunk(image[None])
    with torch.enable_grad():
        logits = head(features.requires_grad_().clone())[0]
        each_class = torch.eye(len(logits), device=logits.device)
        (gradients,) = torch.autograd.grad(logits, features, each_class, is_grads_batched=True)
    importance = gradients[:, 0].flatten(2).mean(2)
    return logits.detach(), torch.tensordot(importance, features.detach()[0], dims=1).relu()
