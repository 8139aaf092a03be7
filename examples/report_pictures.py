"""Make the pictures of docs/tutorial.md and docs/plots.md: python examples/report_pictures.py

The screenshot of the report needs playwright, and chromium on PATH.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy import stats

import unmix
from unmix.density.bandwidth import cross_validate

ROOT = Path(__file__).resolve().parent.parent
PENGUINS = "examples/penguins.csv --label species --positive Gentoo"
COMMANDS = {
    "penguins-mixture": f"estimate {PENGUINS} --value body_mass_g",
    "penguins-posterior": f"estimate {PENGUINS} --value body_mass_g --plot-kind posterior",
    "penguins-overlap": f"compare {PENGUINS} --value body_mass_g",
    "penguins-density": "density examples/penguins.csv --value body_mass_g --value bill_depth_mm",
}


def save(name, png, width):
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image = image.resize((width, round(width * image.height / image.width)), Image.LANCZOS)
    image = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    image.save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)


def run(command, *outputs):
    words = [sys.executable, "-m", "unmix", *command.split(), *map(str, outputs)]
    subprocess.run(words, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)


def tutorial(folder):
    for name, command in COMMANDS.items():
        run(command, "--plot", folder / "plot.png")
        save(name, (folder / "plot.png").read_bytes(), 760)
    run(COMMANDS["penguins-mixture"], "--report", folder / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 720, "height": 725}, device_scale_factor=2)
        tab.goto((folder / "report.html").as_uri())
        save("penguins-report", tab.screenshot(), 760)


def gallery():
    rng = np.random.default_rng(0)
    week = np.repeat(np.arange(1, 11), 200)
    ill = rng.random(2000) < week / 25
    groups = {"ill": rng.normal(5, 1, 400), "well": rng.normal(0, 1, 400)}
    weekly = unmix.estimate(rng.normal(5 * ill, 1), groups, by=week)
    drifted = unmix.estimate(rng.normal(3.8 * ill, 1), groups)
    rates = {"sensitivity": unmix.Validation(103, 122), "specificity": unmix.Validation(399, 401)}
    pair = unmix.compare(stats.norm(5, 9), stats.norm(18, 6))
    prior = stats.beta(4, 16)
    panels = {
        "Estimate: mixture, with a misfit": (drifted, {}),
        "Estimate: samples": (weekly, {"by": "Week"}),
        "Density": (unmix.kde(rng.normal(5 * ill, 1)), {}),
        "CrossValidation": (cross_validate(groups["well"]), {}),
        "Comparison: bounds": (pair, {"kind": "bounds"}),
        "RandomShare: imbalance": (pair.random_share(unmix.from_counts(3, 40, prior=prior)), {}),
        "Predictive": (unmix.shares.predictive(20, prior=prior, **rates), {}),
        "Plan: width": (unmix.plan(0.02, share=0.015, **rates), {}),
    }
    figure = Figure(figsize=(10.5, 12.5), layout="constrained")
    for ax, (title, (result, options)) in zip(
        figure.subplots(4, 2).flat, panels.items(), strict=True
    ):
        result.plot(ax, **options).set_title(title, loc="left", fontweight="bold")
    figure.savefig(png := io.BytesIO(), dpi=100)
    save("gallery", png.getvalue(), 1050)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        tutorial(Path(folder))
    gallery()
