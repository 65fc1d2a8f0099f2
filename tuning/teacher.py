"""What a neural embedding sees in each picture, as labels finer than a set's own classes.

Only the fit uses it. The package needs no neural model.
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

MODEL = "facebook/dinov2-small"

_SIDE = 112
_BATCH = 16
_MEAN, _DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


@torch.no_grad()
def embed(paths: list[Path]) -> np.ndarray:
    model, vectors = AutoModel.from_pretrained(MODEL).bfloat16().eval(), []
    for start in range(0, len(paths), _BATCH):
        images = [Image.open(path).convert("RGB") for path in paths[start : start + _BATCH]]
        pixels = torch.from_numpy(np.stack([image.resize((_SIDE, _SIDE)) for image in images]))
        standardized = (pixels.float() / 255 - _MEAN) / _DEVIATION
        output = model(standardized.permute(0, 3, 1, 2).bfloat16())
        vectors.append(output.pooler_output.float().numpy())
    return np.concatenate(vectors)
