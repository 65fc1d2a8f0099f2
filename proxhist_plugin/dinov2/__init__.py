"""`dinov2`: an embedding of what a picture shows (Oquab and others, 2023). Needs its extra."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_plugin.embedder import Embedder
from proxhist_plugin.errors import MissingExtraError, PluginError, UsageError
from proxhist_plugin.hookspecs import hookimpl
from proxhist_plugin.settings import scoring

_PATCH = 14  # pixels
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as in its training


@dataclass(frozen=True)
class Dinov2Settings:
    model: str = "facebook/dinov2-small"  # a name on the Hugging Face hub, or a folder
    size: int = 224  # pictures are squeezed to this square; 112 is five times as quick
    device: str = scoring("cpu")  # as torch names it: "cuda", "cuda:1", "mps"

    def __post_init__(self) -> None:
        if self.size % _PATCH or not _PATCH <= self.size <= 518:
            raise UsageError(f"size must be a multiple of {_PATCH} up to 518, not {self.size}")
        if (folder := Path(self.model).expanduser()).is_dir():  # a collection remembers it
            object.__setattr__(self, "model", str(folder.absolute()))


class Dinov2(Embedder):
    """The model's class token, for the whole picture: a crop would cut a tall product off."""

    name = "dinov2"
    settings_type = Dinov2Settings
    settings: Dinov2Settings

    @property
    def side(self) -> int:
        return self.settings.size * 3 // 2  # enough for the shorter side of most pictures

    def set_up(self) -> None:
        try:
            import torch
            from transformers import Dinov2Model
            from transformers.utils import logging
        except ImportError as error:
            raise MissingExtraError("The embedding dinov2", "dinov2") from error

        model, device = self.settings.model, self.settings.device
        try:
            torch.zeros(1, device=device)
        except Exception as error:  # torch raises several types for a device that it lacks
            raise UsageError(f"torch cannot use the device {device!r}: {_brief(error)}") from None
        # Where the processor has instructions for bfloat16, that is twice as quick.
        abilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # only a recent torch says
        quick = device == "cpu" and abilities.get("avx512_bf16")
        had_bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()  # or every search from a command line would draw one
        try:
            loaded, report = Dinov2Model.from_pretrained(
                model,
                dtype=torch.bfloat16 if quick else torch.float32,
                use_safetensors=True,
                output_loading_info=True,
            )
            if report["missing_keys"]:  # it would go on with random weights in their place
                raise ValueError("it is not a DINOv2 model")
        except Exception as error:  # those of the hub's client, of the disk, and of the format
            raise PluginError(
                f"cannot load the model {model} ({_brief(error)}); "
                "without its hub, name a folder that holds it with the setting model"
            ) from error
        finally:
            if had_bars:
                logging.enable_progress_bar()
        self.model: Any = loaded.to(device).eval()
        self._turn = threading.Lock()  # torch uses every core for one batch

    def embed(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        import torch

        self.ensure_set_up()
        square = (self.settings.size,) * 2
        stack = np.stack([np.asarray(i.resize(square, Image.Resampling.BICUBIC)) for i in images])
        with self._turn, torch.inference_mode():
            pixels = torch.from_numpy(stack).to(self.model.device).permute(0, 3, 1, 2)
            mean, deviation = pixels.new_tensor([_MEAN, _DEVIATION], dtype=torch.float32) * 255
            pixels = (pixels - mean[:, None, None]) / deviation[:, None, None]
            return self.model(pixels.to(self.model.dtype)).pooler_output.float().cpu().numpy()


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


@hookimpl
def proxhist_embedders() -> list[type[Embedder]]:
    return [Dinov2]
