"""`proxhist-2009`: the method of Gabbouj, Birinci and Kiranyaz, as printed.

docs/method.md gives the readings taken where the paper is silent. These smaller ones are not there:

- The text speaks of "both norms", but defines and shows only L∞, which is used.
- Equation (4) prints Φ with one color index. It is read as the pair (i, j) of the sums.
- σᵢ is listed once as a member of a color class, and is in no equation. It is not stored.
- The pseudocode never tests or raises the quad-tree's depth. Splitting stops at D_QT^max, where a
  block takes its major color, and the heavier one in a tie.
- Clustering is only said to be "similar to" that of Deng et al. (1999). Here the class of largest
  distortion is cut across its principal axis, and Lloyd's rounds follow, with no peer group filter.
- Pixels are clustered and back-projected in RGB cells 8 levels wide, each at its pixels' mean.
"""

from proxhist_plugin.extractor import Extractor
from proxhist_plugin.hookspecs import hookimpl
from proxhist_plugin.paper.extractor import Proxhist2009


@hookimpl
def proxhist_extractors() -> list[type[Extractor]]:
    return [Proxhist2009]
