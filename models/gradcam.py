"""Grad-CAM (Selvaraju et al. 2017) and Grad-CAM++ (Chattopadhay et al. 2018), for any axes.

Each gives logits, and one map a class at the trunk's resolution, for one image. The network runs
once, and only the head is differentiated, for all classes together. That gives the same map as a
full backward pass and puts no hook on a shared model.
"""

import torch
from torch import Tensor

from models.classifier import Stage


@torch.no_grad()
def _probe(trunk: Stage, head: Stage, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The logits, the features, and their gradients by class, channel and place."""

    def answer(features: Tensor) -> tuple[Tensor, Tensor]:
        logits = head(features.clone())[0]  # the head may work in place
        return logits, logits

    features = trunk(image[None])
    gradients, logits = torch.func.jacrev(answer, has_aux=True)(features)
    return logits, features[0], gradients[:, 0].flatten(2)


def grad_cam(trunk: Stage, head: Stage, image: Tensor) -> tuple[Tensor, Tensor]:
    logits, features, gradients = _probe(trunk, head, image)
    return logits, torch.tensordot(gradients.mean(2), features, dims=1).relu()


def grad_cam_plus_plus(trunk: Stage, head: Stage, image: Tensor) -> tuple[Tensor, Tensor]:
    """The paper's closed form for an exponentiated logit."""
    logits, features, gradients = _probe(trunk, head, image)
    gradients = gradients.relu()
    # g² / (2g² + g³ΣA), with g² cancelled. The paper assumes a ReLU, so ΣA is held at 0 or more.
    alpha = 1 / (2 + gradients * features.flatten(1).sum(1, keepdim=True).relu())
    return logits, torch.tensordot((alpha * gradients).sum(2), features, dims=1).relu()
