"""`proxhist_plugin/default/records.py` in PyTorch, so that its tables can be fitted.

It leaves out the agreement in area: a network that is fitted under it learns to undo it.
"""

import numpy as np
import torch
from torch import Tensor, nn

from proxhist_plugin.compiled import frozen
from proxhist_plugin.default.features import COLOR, FEATURES, OWN, PLACE, PROXIMITY, all_features
from proxhist_plugin.default.model import Placement
from proxhist_plugin.default.penalty_trio import COORDINATES, PARTS
from proxhist_plugin.default.records import DENSITY_FLOOR
from tuning.pair_kernel import AllPairs

GROUPS = {
    "color": range(COLOR, OWN),
    "own": range(OWN, PLACE),
    "place": range(PLACE, PROXIMITY),
    "proximity": range(PROXIMITY, FEATURES),
}
_SEES = ((), ("color", "own"), ("color", "place", "proximity"))  # mismatch is only scaled
_HIDDEN = (0, 48, 48)
_COLOR_SCALES = (0.06, 0.05, 0.025)  # where each penalty starts, for one unit of damped CIELAB
_NOISE = 0.33  # standard deviations, added to a picture's features while fitting
_MISMATCH_GAMMA = 0.5  # left free it nears 1, and mismatch then overlooks how much is unmatched
_LEAST_SHARE = 0.15  # of any penalty in the mix

Placed = list[tuple[Tensor, Tensor]]  # each penalty's coordinates (n, colors, axes) and amplitudes


def _features(measurements: np.ndarray) -> tuple[Tensor, Tensor]:
    values, weights = all_features(frozen(measurements.reshape(-1)))
    return torch.from_numpy(values).mT, torch.from_numpy(weights)


def _kernel(x: Tensor, y: Tensor) -> Tensor:
    squares = (x * x).sum(2)[..., None] + (y * y).sum(2)[:, None]
    inverse = 1 / torch.baddbmm(1 + squares, x, y.mT, alpha=-2)
    return inverse * inverse * inverse


class Network(nn.Module):
    """`sample` sets the features' scales. The groups of features in `without` are not seen."""

    def __init__(self, sample: np.ndarray, without: tuple[str, ...] = ()) -> None:
        super().__init__()
        values, weights = _features(sample)
        self.mean, self.scale = values[weights > 0].mean(0), values[weights > 0].std(0)
        self.scale[COLOR:OWN] = self.scale[COLOR:OWN].mean()
        sees = torch.zeros(3, FEATURES)
        for part, groups in enumerate(_SEES):
            for group in set(groups) - set(without):
                sees[part, GROUPS[group]] = 1
        hidden = np.repeat(range(3), _HIDDEN)
        out = np.r_[np.repeat(range(3), np.diff(PARTS)), 0, 1, 2]
        wired = torch.tensor(out[:, None] == hidden)
        self.masks = [sees[hidden], sees[hidden], torch.cat([sees[out], wired], 1), sees[out]]
        self.layers = nn.ParameterList(
            torch.randn_like(mask) * mask * gain / mask.sum(1, keepdim=True).clamp(min=1).sqrt()
            for mask, gain in zip(self.masks, (1.0, 0.3, 0.08, 0.03), strict=True)
        )
        self.bias = nn.Parameter(torch.randn(len(hidden)) * 0.5)
        self.stretch = nn.Parameter(torch.zeros(2))  # of mismatch, in lightness and in chroma
        self.evenness = nn.Parameter(torch.full((2,), 2.0))  # of global and spatial
        self.shares = nn.Parameter(torch.tensor([-1.5, 0.5, 0.2]))

    @property
    def mix(self) -> Tensor:
        return _LEAST_SHARE + (1 - 3 * _LEAST_SHARE) * torch.softmax(self.shares, 0)

    @property
    def gamma(self) -> Tensor:
        """Under 1, so that a color always counts for more as its area grows."""
        return torch.cat([torch.tensor([_MISMATCH_GAMMA]), torch.sigmoid(self.evenness)])

    def _weights(self) -> list[Tensor]:
        weights = [layer * mask for layer, mask in zip(self.layers, self.masks, strict=True)]
        colors = torch.zeros_like(weights[2])
        for part, scale in enumerate(_COLOR_SCALES):
            stretch = self.stretch[[0, 1, 1]].exp() if part == 0 else torch.ones(3)
            block = colors[PARTS[part] : PARTS[part] + 3, COLOR : COLOR + 3]
            block += torch.diag(stretch * scale * self.scale[COLOR])
        weights[2] = weights[2] + colors
        return weights

    def forward(self, measurements: np.ndarray, noisy: int = 0) -> Placed:
        """Noise is added to the first `noisy` pictures."""
        first, first_context, second, second_context = self._weights()
        values, weights = _features(measurements)
        u = (values - self.mean) / self.scale
        u[:noisy, :, OWN:] += _NOISE * torch.randn(noisy, 1, FEATURES - OWN)
        context = weights[:, None] @ u
        h = u @ first.T + (context @ first_context.T + self.bias)
        h = h + torch.sqrt(h * h + 1)
        out = torch.cat([u, h], 2) @ second.T + context @ second_context.T
        placed = []
        for part, gamma in enumerate(self.gamma):
            x, salience = out[..., PARTS[part] : PARTS[part + 1]], out[..., COORDINATES + part]
            k = _kernel(x, x)
            density = (k @ weights[..., None])[..., 0] + DENSITY_FLOOR
            a = weights * torch.exp(salience / torch.sqrt(1 + salience**2) - gamma * density.log())
            placed.append((x, a / (a[:, None] @ k @ a[..., None])[:, 0].sqrt()))
        return placed

    def all_pairs(self, placed: Placed, count: int) -> Tensor:
        """The trio's plain sum between each two of the first `count` pictures."""
        alike = [AllPairs.apply(x[:count].mT, a[:count]) for x, a in placed]
        return 1 - torch.stack(alike, -1) @ self.mix

    def pairs(self, placed: Placed, first: Tensor, second: Tensor) -> Tensor:
        """The trio's plain sum between these pictures and those, in the shape they broadcast to."""
        first, second = torch.broadcast_tensors(first, second)
        i, j = first.reshape(-1), second.reshape(-1)
        alike = [(a[i, None] @ _kernel(x[i], x[j]) @ a[j, :, None])[:, 0, 0] for x, a in placed]
        return (1 - torch.stack(alike, -1) @ self.mix).view(first.shape)

    @torch.no_grad()
    def placement(self, slope: float) -> Placement:
        """The tables, with the features' means and scales folded in."""
        first, first_context, second, second_context = self._weights()

        def fold(own: Tensor, shared: Tensor, bias: Tensor | float) -> tuple[Tensor, Tensor]:
            own, shared = own.clone(), shared / self.scale
            own[:, :FEATURES] /= self.scale
            offset = bias - (own[:, :FEATURES] + shared) @ self.mean
            return own, torch.cat([shared.T, offset[None]])

        mix = torch.round(self.mix * 64) / 64  # sums to exactly 1 in any precision
        mix[1] += 1 - mix.sum()
        arrays = (
            *fold(first, first_context, self.bias),
            *fold(second, second_context, 0.0),
            self.gamma,
            mix,
            torch.tensor([slope]),
        )
        return Placement(*(array.contiguous().numpy() for array in arrays))
