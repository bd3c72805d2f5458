"""Which body measurements predict body fat, and how?"""

from pathlib import Path

import mboost_py as mb

output = Path(__file__).parent / "output"
output.mkdir(exist_ok=True)

bodyfat = mb.datasets.load("bodyfat")
model = mb.gamboost("DEXfat ~ .", bodyfat, mstop="cv")
print(model.summary())

figures = {
    "effects": model.plot_effects(residuals=True),
    "risk": model.plot_risk(),
    "importance": model.plot_varimp(),
    "paths": mb.glmboost("DEXfat ~ .", bodyfat).plot_path(),
}
for name, figure in figures.items():
    figure.savefig(output / f"bodyfat-{name}.png", dpi=120)
print(f"The plots are in {output}")
