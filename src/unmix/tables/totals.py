"""The table of --totals: the size of each stratum."""

from __future__ import annotations

import re
from dataclasses import replace

from unmix._checks import InputError
from unmix.tables.reading import read_sample
from unmix.tables.request import TableRequest
from unmix.tables.spelling import label_keys, name_key, quoted, quoted_list
from unmix.tables.table import FileTable

_SIZE = re.compile(r"n|totals?|counts?|size|pop(?:ulation)?|freq(?:uency)?|number")


def read_totals(file: str, request: TableRequest) -> list[tuple[list[str], float]]:
    """Return the labels and the size of each stratum.

    The columns of the strata have the names of --stratum, or else come first. Sizes that are split
    by further columns of words, as by sex, are added up.
    """
    format = request.format.of_further_table()
    wanted = request.design["strata"]
    table = FileTable(file, TableRequest([file], format=format))
    filled = [place for place in range(len(table.names)) if table.sample(place)]
    filled = [place for place in filled if table.is_named(place)] or filled
    by_name = {name_key(table.names[place]): place for place in filled if table.is_named(place)}
    named = [by_name.get(name_key(name)) for name in wanted]
    spare = (place for place in filled if place not in named)
    strata = [next(spare, -1) if place is None else place for place in named]
    rest = [place for place in filled if place not in strata]
    words = [place for place in rest if table.holds_words(place)]
    sizes = [place for place in rest if place not in words]
    sizes = [place for place in sizes if _SIZE.fullmatch(name_key(table.names[place]))] or sizes
    if len(sizes) != 1:
        raise InputError(
            f"--totals needs a column for each --stratum and one of sizes, which may be named n; "
            f"{table.name} has {quoted_list(table.names)}."
        )
    names = [table.names[place] for place in strata + words]
    reading = TableRequest(
        [file], names, categorical=names, design={"weights": [table.names[sizes[0]]]}
    )
    found = read_sample(replace(reading, format=format, exact_rows=None)).mixed
    assert found is not None
    totals: dict[tuple[str, ...], tuple[list[str], float]] = {}
    seen = set()
    for *labels, size in zip(*found.values.values(), found.design["weights"], strict=True):
        keys = tuple(label_keys(map(str, labels), format.match_case))
        if None in labels[: len(strata)] or keys in seen:
            cause = "twice" if keys in seen else "with an empty label"
            shown = quoted(":".join(str(label or "") for label in labels))
            raise InputError(
                f"--totals: {table.name} has {shown} {cause}; give each stratum one row."
            )
        seen.add(keys)
        stratum, before = totals.get(
            keys[: len(strata)], (list(map(str, labels[: len(strata)])), 0.0)
        )
        totals[keys[: len(strata)]] = stratum, before + float(size)
    return list(totals.values())
