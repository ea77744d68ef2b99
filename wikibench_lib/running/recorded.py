"""A study with a `recording` and no model: its run is rebuilt from a pack, and called recorded wherever it is shown."""

import shlex
from functools import partial
from pathlib import Path

from wikibench_lib.running.packs.file import read_pack
from wikibench_lib.running.packs.material import Found, find_material
from wikibench_lib.running.packs.unpacking import rebuild
from wikibench_lib.runs.store import Run
from wikibench_lib.runs.study import Recording
from wikibench_lib.util.errors import InputError
from wikibench_lib.util.files import Json
from wikibench_lib.util.parallel import notice


def replay(recording: Recording, folder: Path) -> Run:
    """Work that the folder holds for another study stays in it."""
    file = Path(recording.pack)
    pack = read_pack(file)
    label = f"recorded run of {pack['manifest']['created'][:10]} by {recording.by}"
    for panel in pack["manifest"]["panels"]:
        panel["recorded"] = label
    notice(f"No model was given, so this is the {label}. To run the same study live, give a model")
    return rebuild(file, pack, folder, partial(_whole, file))


def _whole(file: Path, run: Run, wikis: list[Json]) -> Found:
    found = find_material(run, wikis)
    if found.problems:
        unpack = shlex.join(["wikibench", "unpack", str(file), "--out", "DIR"])
        raise InputError(f"cannot rebuild the recorded run, so use `{unpack}`: {found.problems[0]}")
    return found
