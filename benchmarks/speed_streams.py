"""Summaries and lazy input, each beside one pass over the same data. No peer streams."""

import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import polars as pl
from harness import Case

import unmix


def cases():
    rng = np.random.default_rng(0)
    z = rng.standard_normal((2, 1000, 2))
    two = {"yes": z[0] + 2, "no": z[1]}
    one = {label: rows[:, 0] for label, rows in two.items()}
    with tempfile.TemporaryDirectory() as folder:
        for n in (100, 10**6, 10**7):
            x = rng.standard_normal(n) + 2 * (rng.random(n) < 0.2)
            yield from summaries(x, rng, one)
            np.save(Path(folder, f"{n}.npy"), x)
            mapped = np.load(Path(folder, f"{n}.npy"), mmap_mode="r")
            chunked = da.from_array(x, chunks=2**21)
            columns = {"x": x, "y": x + rng.standard_normal(n), "week": rng.integers(52, size=n)}
            pl.DataFrame(columns).write_parquet(Path(folder, f"{n}.parquet"))
            scan = pl.scan_parquet(Path(folder, f"{n}.parquet"))
            forms = {
                "memory-mapped": (mapped, mapped.sum),
                "Dask": (chunked, chunked.sum().compute),
                "Parquet scan": (scan.select("x"), scan.select("x").sum().collect),
            }
            for form, (lazy, once) in forms.items():
                calls = {
                    "kde": lambda lazy=lazy: unmix.kde(lazy),
                    "compare": lambda lazy=lazy: unmix.compare(lazy, one["no"]).overlap,
                    "estimate": lambda lazy=lazy: unmix.estimate(lazy, one),
                }
                for name, call in calls.items():
                    yield Case(f"{name}, {form}, {n:,}", call, {"its sum": once}, yardstick=True)
            designs = {
                "by week": (scan.drop("y"), one, {"by": "week"}),
                "two markers": (scan.drop("week"), two, {}),
            }
            for name, (lazy, groups, options) in designs.items():
                yield Case(
                    f"estimate {name}, Parquet scan, {n:,}",
                    lambda x=lazy, g=groups, o=options: unmix.estimate(x, g, **o),
                    {
                        "loaded": lambda x=lazy, g=groups, o=options: unmix.estimate(
                            x.collect(), g, **o
                        )
                    },
                    yardstick=True,
                )


def summaries(x, rng, references):
    shapes = {
        "smooth": x,
        "sorted": np.sort(x),
        "tied": x.round(1),
        "Cauchy": rng.standard_cauchy(x.size),
    }
    for shape, values in shapes.items():
        peers = {"np.histogram": lambda v=values: np.histogram(v, 1024)}
        call = lambda v=values: unmix.Summary(v)  # noqa: E731
        yield Case(f"Summary, {shape}, {x.size:,}", call, peers, yardstick=True)
    summary, once = unmix.Summary(x), {"sum of the rows": x.sum}
    calls = {
        "Summary.merge": lambda: summary.merge(summary),
        "kde of a Summary": lambda: unmix.kde(summary),
        "compare a Summary": lambda: unmix.compare(summary, references["no"]).overlap,
        "estimate from a Summary": lambda: unmix.estimate(summary, references),
    }
    for name, call in calls.items():
        yield Case(f"{name}, {x.size:,}", call, once, yardstick=True)
