"""Whole commands in processes of their own, and the reading of files in this one."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Case

from unmix.tables.reading import read_study
from unmix.tables.request import TableRequest

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
BIRDS = [PENGUINS, "--value", "body_mass_g", "--label", "species"]
RATES = ["--sensitivity", "103/122", "--specificity", "399/401"]


def python(*words):
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def command(*words):
    return partial(python, "-m", "unmix", *words)


def study(rows):
    """Return a table with up to 1,000 references a group, and the rest mixed."""
    rng, known = np.random.default_rng(0), min(rows // 4, 1000)
    ill = np.r_[np.ones(known), np.zeros(known), rng.random(rows - 2 * known) < 0.2]
    labels = pl.Series(["ill"] * known + ["well"] * known).extend_constant(None, rows - 2 * known)
    return pl.DataFrame({"x": (3 * ill + rng.normal(size=rows)).round(4), "status": labels})


def start_up():
    scale = {"import scipy.stats": partial(python, "-c", "import scipy.stats")}
    lines = {
        "--help": (["--help"], 1 / 0.25),
        "estimate, penguins": (["estimate", *BIRDS], 1 / 1.5),
        "compare, penguins": (["compare", *BIRDS], None),
        "density, penguins": (["density", *BIRDS[:3]], None),
        "counts": (["counts", "50/3330", *RATES], None),
        "plan": (["plan", "--width", "0.05", "--share", "0.1", *RATES], None),
    }
    for name, (words, target) in lines.items():
        yield Case(f"unmix {name}", command(*words), scale, target=target, yardstick=True)


def reading(folder):
    european = {"separator": ";", "decimal_comma": True}
    formats = {
        "CSV": (pl.DataFrame.write_csv, pl.read_csv),
        "CSV with decimal commas": (
            partial(pl.DataFrame.write_csv, **european),
            partial(pl.read_csv, **european),
        ),
        "Parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
        "xlsx": (pl.DataFrame.write_excel, pl.read_excel),
    }
    for name, (write, read) in formats.items():
        for rows in (100, 10**4) if name == "xlsx" else (100, 10**5, 10**6):
            path = folder / f"table.{name.split()[0].lower()}"
            write(study(rows), path)
            ours = partial(read_study, TableRequest([str(path)], ["x"], "status"))
            peers = {"Polars": partial(read, path)}
            yield Case(f"read {name}, {rows:,} rows", ours, peers, yardstick=True)


def long_file(folder):
    path = folder / "long.csv"
    study(10**7).write_csv(path)
    small = command("estimate", *BIRDS)

    def allowance():
        small()
        for _ in range(2):
            pl.read_csv(path)

    peers = {"start-up and 2 reads by Polars": allowance}
    for words in (["estimate", "--label", "status"], ["density"]):
        ours = command(*words, path, "--value", "x")
        yield Case(f"unmix {words[0]}, CSV of 10^7 rows", ours, peers, target=1, yardstick=True)
    # Every row has words, so the search for totals and comments cannot pass over any piece.
    names = pl.format("S{}", pl.int_range(pl.len()))
    table = study(10**7).select(id=names, status=pl.col("status").fill_null("field"), x="x")
    table.write_csv(path, quote_style="non_numeric")
    ours = command("estimate", path, "--value", "x", "--label", "status", "--mixed", "field")
    yield Case("unmix estimate, quoted CSV of 10^7 rows", ours, peers, target=1, yardstick=True)


def cases():
    yield from start_up()
    with tempfile.TemporaryDirectory() as folder:
        yield from reading(Path(folder))
        yield from long_file(Path(folder))
