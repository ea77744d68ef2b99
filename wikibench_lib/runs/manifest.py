"""manifest.json: what a run was asked to do. It is read as data, whatever today's WikiBench would accept in a study."""

import json
import os
from pathlib import Path
from typing import Any, TypedDict, get_args

from pydantic import BaseModel

from wikibench_lib.runs.places import without_paths
from wikibench_lib.runs.typed_log import fits
from wikibench_lib.util.errors import InputError
from wikibench_lib.util.files import Json, write_json
from wikibench_lib.util.parallel import notice

FORMAT = 2
MANIFEST = "manifest.json"
SPARE = ".manifest-copy.json"
_LOGS = ("calls.jsonl", "question_sets.jsonl", "generations.jsonl", "answers.jsonl")


class DamagedManifest(InputError):
    """The folder holds a run's records, but no manifest that can be read."""


class _Study(TypedDict):
    name: str
    repos: list[Json]
    conditions: list[str]
    controls: bool | list[str]
    causes: bool
    repeats: int
    detect: float
    sweep: Json | None


class _Repo(TypedDict):
    name: str
    source: str
    revision: str | None
    commit: str
    digest: str
    files: int
    notes: list[str]
    questioner: str
    questions_id: str


class Slot(TypedDict):
    """A wiki that the study asks for."""

    key: str
    repo: str
    name: str
    group: str
    harness: str
    writer: str | None
    repeat: int


class _Panel(TypedDict):
    reader: str
    judge: str
    reader_id: str
    judge_id: str


class _Manifest(TypedDict):
    """What every format has, and what opening a run relies on."""

    format: int
    created: str
    study: _Study
    repos: list[_Repo]
    wikis: list[Slot]
    panels: list[_Panel]
    models: dict[str, list[str]]
    prices: dict[str, Json | None]
    prompts: Json
    packages: Json


def read_manifest(path: Path) -> Json:
    if manifest := _read(path / MANIFEST):
        return manifest
    if manifest := _read(path / SPARE):
        notice(f"{path / MANIFEST} is damaged or missing, so its copy is used")
        return manifest
    if any((path / name).is_file() for name in _LOGS):
        remedy = "Run the command that made this run again: it keeps all that was paid for"
        raise DamagedManifest(f"{path / MANIFEST} is damaged or missing. {remedy}")
    if (path / MANIFEST).exists():
        raise InputError(f"{path / MANIFEST} is damaged, or is not WikiBench's")
    raise InputError(f"{path} is not a run folder: it has no {MANIFEST}")


def _read(file: Path) -> Json | None:
    try:
        manifest = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
        return None
    version = manifest.get("format") if isinstance(manifest, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{file.parent} has format version {version}; this WikiBench reads up to {FORMAT}. Upgrade it")
    return manifest if is_manifest(manifest) else None


def is_manifest(value: object) -> bool:
    return fits(value, _Manifest)


def missing_text(manifest: Json) -> list[str]:
    """Why some of what was read is only filler, in a run from a pack. Empty for any other run."""
    return manifest.get("unpacked", {}).get("problems", [])


def require_whole(path: Path, manifest: Json) -> None:
    """New work on a pack that was unpacked without its text would read and judge filler."""
    if problems := missing_text(manifest):
        raise InputError(f"{path} was not unpacked whole ({problems[0]}), so it can take no new work")


def write_manifest(path: Path, manifest: Json) -> None:
    """One file reaches the disk before the other is touched, so that a power cut leaves at least one of them."""
    for name in (MANIFEST, SPARE):
        write_json(path / name, manifest)
        with (path / name).open("rb") as file:
            os.fsync(file.fileno())


def in_current_format(manifest: Json) -> Json:
    """For a run that is about to get new records."""
    repos = [repo | {"source": without_paths(repo["source"])} for repo in manifest["repos"]]
    return manifest | {"format": FORMAT, "study": without_paths(manifest["study"]), "repos": repos}


def as_stored[M: BaseModel](kind: type[M], stored: Json) -> M:
    """Settings with no validation: they were checked when they were stored. Keys unknown today are passed over."""
    fields = {name: field for name, field in kind.model_fields.items() if name in stored}
    return kind.model_construct(**{name: _as_type(field.annotation, stored[name]) for name, field in fields.items()})


def _as_type(annotation: Any, value: Any) -> Any:
    if isinstance(value, list):
        return [_as_type(annotation, item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return as_stored(annotation, value)
    match get_args(annotation):
        case (key, item) if key is str:  # a dict
            return {name: _as_type(item, entry) for name, entry in value.items()}
        case (inner, *_):  # a list, or something optional
            return _as_type(inner, value)
    return value
