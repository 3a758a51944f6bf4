"""Prints the pairs of a TMX file, as translate-toolkit reads them."""

import sys

from translate.storage.tmx import tmxfile

with open(sys.argv[1], "rb") as file:  # noqa: PTH123
    units = tmxfile(file, "en", "de").units
sys.stdout.writelines(f"{unit.source}\t{unit.target}\n" for unit in units)
