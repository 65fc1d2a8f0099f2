"""The paper's parameters, under its own symbols."""

from dataclasses import dataclass

from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.errors import UsageError
from proxhist_plugin.settings import scoring


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    """Refuse a setting outside its (lowest, highest) range."""
    for name, (low, high) in ranges.items():
        if not low <= (value := getattr(settings, name)) <= high:
            raise UsageError(f"the setting {name} must lie from {low} to {high}, not {value}")


@dataclass(frozen=True)
class PaperSettings:
    """Color distances are Euclidean in CIE-Luv. docs/method.md explains the values not printed."""

    n_max: int = 6  # N_DC^max: the most dominant colors
    t_a: float = 0.02  # T_A: a dominant color covers more than this share
    t_s: float = 15.0  # T_S: dominant colors lie farther apart than this
    epsilon_d: float = 0.05  # ε_D: splitting stops once it gains less than this share; not printed
    t_w: float = 0.96  # T_W: a block that one color fills past this share is not split
    depth: int = 6  # D_QT^max: the grid has 2^depth blocks a side
    t_c_min: float = scoring(45.0)  # T_C^min: the least similar colors that match one to one
    t_c_max: float = scoring(15.0)  # T_C^max: a color left over is fused up to this distance
    t_d: float = scoring(15.0)  # T_d: the unit of centroid distance in P_G; not printed
    alpha: float = scoring(0.5)  # α: P_G's share against P_SCD
    beta: float = scoring(0.5)  # β: in P_G, the weights' share against the centroids

    def __post_init__(self) -> None:
        share, distance = (0, 1), (0, 1000)
        check_ranges(self, n_max=(1, MAX_COLORS), t_a=share, t_s=distance, epsilon_d=share)
        check_ranges(self, t_w=share, depth=(1, 7), t_c_min=distance, t_c_max=distance)
        check_ranges(self, t_d=(0.01, 1000), alpha=share, beta=share)
