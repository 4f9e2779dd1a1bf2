"""The unlabelled text that the recipes use, in pieces of whole sentences."""

import gzip
import re

PIECE = re.compile(r".{1,100}(?:[。！？；]|$)|.{1,100}")


def thin_out(lines, characters):
    """An even sample of about that many characters, without repeats."""
    pieces = [piece for line in lines for piece in PIECE.findall(line.strip())]
    return list(dict.fromkeys(pieces[:: max(1, round(sum(map(len, pieces)) / characters))]))


def open_text(data):
    """Wikipedia and statutes, which carry no limit on commercial use."""
    pieces = []
    for name, characters in {"wikipedia": 1_300_000, "statutes": 300_000}.items():
        with gzip.open(data / "raw" / f"{name}.txt.gz", "rt", encoding="utf-8") as lines:
            pieces += thin_out(lines, characters)
    return pieces
