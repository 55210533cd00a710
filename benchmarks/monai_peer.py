"""MONAI 1.6 marks classes that we never use with a decorator that PyTorch 2.16 has dropped."""

from unittest.mock import patch

import torch

with patch.object(torch.jit, "interface", lambda marked: marked, create=True):
    from monai import transforms
    from monai.visualize.class_activation_maps import GradCAM

__all__ = ["GradCAM", "transforms"]
