"""Draw a model of two columns as it grows, beside its boosted sum."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from modalit._display.figures import COLORS


def draw_growth(fits: Sequence[Any], X: Any, y: Any, heights: Sequence[float]) -> Figure:
    """One row, of the given height in inches, for each fit on columns from 0 to 100."""
    grid = np.stack(np.meshgrid(*[np.linspace(0, 100, 201)] * 2), axis=-1).reshape(-1, 2)
    points, ends = np.asarray(X), (COLORS["negative"], COLORS["positive"])
    shades = LinearSegmentedColormap.from_list("score", [ends[0], "white", ends[1]])
    figure = plt.figure(figsize=(7.2, 1.3 * sum(heights)), layout="none")
    figure.subplots_adjust(left=0.06, right=1, bottom=0.06, top=0.96, hspace=0.3, wspace=0.05)
    panels = figure.add_gridspec(len(fits), 2, height_ratios=heights, width_ratios=(1, 3.4))
    for row, fit in enumerate(fits):
        ax, model = figure.add_subplot(panels[row, 0], anchor="N"), fit.model_
        *_, H = stages = list(model.stages(grid))
        ax.imshow(H.reshape(201, -1), shades, vmin=-5, vmax=5, origin="lower", extent=(0, 100) * 2)
        ax.scatter(points[:, 0], points[:, 1], 2, np.where(y, ends[1], ends[0]), linewidths=0)
        ax.set_title(f"H after round {len(stages)}", fontsize=9)
        ax.set(xticks=[0, 100], yticks=[0, 100])
        ax.set_xlabel(model.schema.columns[0].name, labelpad=-9)
        ax.set_ylabel(model.schema.columns[1].name, labelpad=-18)
        model.draw(figure.add_subplot(panels[row, 1]))
    return figure
