"""Puts offsets in place of text that a repository or a wiki holds, and back."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import batched
from typing import Any

from wikibench_lib.util.files import Files

SHORTEST = 4  # characters; less is not worth an offset
NEARBY = 2000  # characters after the previous piece, where the next one most likely is
GAP = "\0"  # never in a page or a source file
FILLER = "_"  # for each character of text that is not at hand
# What our tools and judges put around the text of a line.
_OURS = re.compile(
    r"(^\d+: |^(?:wiki|source)/.+?:\d+: (?:\[\.\.\.\] )?|^## (?:wiki|source)/.+?(?= › |$)| › |^.*? are at: "
    r"| \[\.\.\.\]$| \[line cut\]$)"
)
# A judge sees a search's match without the `wiki/` or `source/` of its path, and may quote it from anywhere in that.
_QUOTED_PLACE = re.compile(r".*?\d: (?:\[\.\.\.\] )?")


class Document:
    """All the files of one source or wiki in one text. They follow again with their spaces tidied, as in a passage."""

    def __init__(self, files: Files) -> None:
        whole = "\n".join(files[path] for path in sorted(files))
        tidied = "\n".join(" ".join(line.split()) for line in whole.split("\n"))
        self.text = f"{whole}\n{tidied}"

    @cached_property
    def _lines(self) -> dict[str, int]:
        starts: dict[str, int] = {}
        position = 0
        for line in self.text.split("\n"):
            for form in (line, line.lstrip("# ")):
                starts.setdefault(form, position + len(line) - len(form))
            position += len(line) + 1
        return starts

    def find_line(self, piece: str, after: int) -> int:
        nearby = self.text.find(piece, after, after + len(piece) + NEARBY)
        return nearby if nearby >= 0 else self._lines.get(piece, -1)


def replace_text(text: str | None, documents: Sequence[Document]) -> Any:
    """The text itself if it has nothing of the documents. Else its `frame`, and three numbers in `gaps` for each gap:
    the document, the distance from the end of that document's previous piece, and the length.
    """
    if not text:
        return text
    ends = [0] * len(documents)
    gaps: list[int] = []
    lines = []
    for line in text.split("\n"):
        parts = _OURS.split(line)  # the even ones are not ours
        for index in range(0, len(parts), 2):
            piece = parts[index]
            label = ""
            place = _locate(piece, documents, ends)
            if not place and (quoted := _QUOTED_PLACE.match(piece)):
                label = quoted[0]
                piece = piece.removeprefix(label)
                place = _locate(piece, documents, ends)
            if place:
                number, start = place
                gaps += [number, start - ends[number], len(piece)]
                ends[number] = start + len(piece)
                parts[index] = label + GAP
        lines.append("".join(parts))
    if not gaps or GAP in text:
        return text
    return {"frame": "\n".join(lines), "gaps": gaps}


def _locate(piece: str, documents: Sequence[Document], ends: list[int]) -> tuple[int, int] | None:
    if len(piece) < SHORTEST:
        return None
    for number, document in enumerate(documents):
        if (start := document.find_line(piece, ends[number])) >= 0:
            return number, start
    for number, document in enumerate(documents):
        if (start := document.text.find(piece)) >= 0:
            return number, start
    return None


def restore_text(packed: Any, documents: Sequence[Document | None]) -> Any:
    """Undoes `replace_text`. A piece of a document that is None comes back as filler."""
    if not isinstance(packed, dict):
        return packed
    ends = [0] * len(documents)
    first, *rest = packed["frame"].split(GAP)
    parts = [first]
    for (number, distance, length), following in zip(batched(packed["gaps"], 3), rest, strict=True):
        start = ends[number] + distance
        ends[number] = start + length
        document = documents[number]
        parts.append(document.text[start : start + length] if document else FILLER * min(length, NEARBY))
        parts.append(following)
    return "".join(parts)
