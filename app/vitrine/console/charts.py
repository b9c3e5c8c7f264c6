"""The geometry of a bar chart, in percent, so that it fills any width while its text keeps its size."""

import math
from dataclasses import dataclass

BAR_SHARE = 0.72


@dataclass(frozen=True)
class Chart:
    top: float
    bars: int

    @classmethod
    def up_to(cls, highest: float, bars: int) -> "Chart":
        """The top of the scale is a round number, and so is its half."""
        magnitude = 10 ** math.floor(math.log10(highest))
        return cls(next(step * magnitude for step in (1, 2, 4, 6, 8, 10) if step * magnitude >= highest), bars)

    def bar(self, index: int, value: float) -> dict[str, str]:
        """The attributes of a `rect`. Any value above zero can be seen."""
        slot, height = 100 / self.bars, max(100 * value / self.top, 1.5) if value else 0
        box = {
            "x": slot * (index + (1 - BAR_SHARE) / 2),
            "y": 100 - height,
            "width": slot * BAR_SHARE,
            "height": height,
        }
        return {name: f"{percent:.2f}%" for name, percent in box.items()}
