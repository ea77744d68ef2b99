"""Reads a study from a file and the command line: overrides applied, and paths made absolute."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wikibench_lib.corpus.filetypes import is_code
from wikibench_lib.corpus.spec import is_url
from wikibench_lib.runs.study import LEXICAL, Study
from wikibench_lib.runs.suites import SHIPPED, departure, load_suite, repos_of
from wikibench_lib.util.errors import InputError
from wikibench_lib.util.files import Json, parse_yaml, plain_key, read_yaml
from wikibench_lib.util.locations import DATA
from wikibench_lib.util.parallel import notice
from wikibench_lib.util.schema import as_list, as_shell_words
from wikibench_lib.util.secrets import places_of_keys

_FREE_OF_A_RECORDING = {"concurrency", "budget", "retry", "prices"}  # they decide no result


def load_study(name: str | Path = "", overrides: Sequence[str] = (), **given: Any) -> Study:
    """Read a study file, or a shipped study by name. `given` and then `overrides` (key=value) change it."""
    path = _study_path(name)
    study = _from_file(path, overrides, given)
    as_written = read_yaml(path)
    if not as_written.get(_spelling(as_written, "recording")):
        return study
    recorded = _from_file(path, (), {})
    if study.model_for("reader") != LEXICAL or study.swept("reader") or not recorded.recording:
        return study.model_copy(update={"recording": None})
    if study.model_dump(exclude=_FREE_OF_A_RECORDING) == recorded.model_dump(exclude=_FREE_OF_A_RECORDING):
        return study
    notice("The recorded run does not cover these settings, so the lexical baseline runs in its place")
    if not recorded.recording.otherwise:
        return study.model_copy(update={"recording": None})
    return _from_file(_study_path(recorded.recording.otherwise), overrides, {"name": recorded.name} | given)


def _study_path(name: str | Path) -> Path:
    path = Path(name or DATA / "studies" / "default.yaml").expanduser()
    if path.is_file():
        return path
    shipped = {file.stem: file for file in sorted((DATA / "studies").glob("*.yaml"))}
    if path.stem not in shipped or path.parent.as_posix() not in (".", "data/studies"):
        raise InputError(f"no study file {path} (shipped studies: {', '.join(shipped)})")
    return shipped[path.stem]


def _from_file(path: Path, overrides: Sequence[str], given: Json) -> Study:
    raw = {"name": path.stem} | _anchored(read_yaml(path), path.resolve().parent)
    if given.get("suite"):
        raw.pop(_spelling(raw, "repos"), None)
    return build_study(raw, overrides, str(path), **given)


def build_study(raw: Json, overrides: Sequence[str] = (), place: str = "study", **given: Any) -> Study:
    for key, value in given.items():
        if value is not None:
            _set(raw, [key], value)
    _fill_from_suite(raw)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, not {override!r}")
        is_yaml = text[:1] in "[{\"'" or text == "null"
        _set(raw, key.split("."), parse_yaml(text, f"--set {key}") if is_yaml else text)
        if plain_key(key) in ("suite", "repos"):
            _fill_from_suite(raw)
    study = Study.parse(_anchored(raw, Path.cwd()), place)
    stored = study.model_dump(mode="json", exclude={"repos"})  # a repository's login is dropped when it is stored
    if places := places_of_keys(stored):
        advice = "put keys in environment variables, and in `params` write ${NAME} for one"
        raise InputError(f"{place}: {places[0]} holds a key, which would be stored with the run: {advice}")
    return _leaving_suite_if_changed(study)


def _fill_from_suite(raw: Json) -> None:
    if suite := raw.get(_spelling(raw, "suite")):
        key = _spelling(raw, "repos")
        raw[key] = repos_of(load_suite(str(suite)), raw.get(key))


def _leaving_suite_if_changed(study: Study) -> Study:
    """A study that changes what its suite freezes keeps the repositories, but is no longer of that suite."""
    if not study.suite:
        return study
    suite = load_suite(study.suite)
    if study.questions.model_fields_set & {"model", "path", "areas", "min_areas", "per_area"}:
        frozen = {repo["questions"] for repo in suite.repos.values()}
        for repo in study.repos:
            if repo.questions in frozen:
                repo.questions = None
    if reason := departure(suite, study):
        notice(f"This study is not of suite {suite.name}, and will not rank beside its runs: {reason}")
        study.suite = None
    return study


def _set(node: Any, keys: list[str], value: Any) -> None:
    key: Any = keys[0]
    if isinstance(node, list):
        if not (key.isdecimal() and int(key) < len(node)):
            raise InputError(f"--set: '{key}' is not a position in a list of {len(node)} (the first is 0)")
        key = int(key)
    else:
        key = _spelling(node, key)
        node.setdefault(key, None)
    if len(keys) == 1:
        node[key] = value
        return
    if not isinstance(node[key], dict | list):
        node[key] = {"model": node[key]} if node[key] else {}
    _set(node[key], keys[1:], value)


def _spelling(node: Json, key: str) -> str:
    return next((own for own in node if plain_key(own) == plain_key(key)), key)


def _anchored(raw: Json, base: Path) -> Json:
    """Make paths absolute, once, so that kernels and harnesses do not depend on their working folder."""

    def absolute(text: Any) -> Any:
        if not isinstance(text, str) or not text.strip() or is_url(text.strip()) or text.strip().startswith("pypi:"):
            return text
        return os.path.abspath(base / os.path.expanduser(text.strip()))

    def command(value: Any) -> Any:
        """Only the program and its script are ours to find. Other words may name files of the repository's copy."""
        words = as_shell_words(value)
        for at, word in enumerate(words[:2] if isinstance(words, list) else []):
            if (
                isinstance(word, str)
                and (is_code(word) or (at == 0 and "/" in word))
                and os.path.isfile(absolute(word))
            ):
                words[at] = absolute(word)
        return words

    def change(node: Any, key: str, how: Any) -> None:
        if not isinstance(node, dict):
            return
        spelt = _spelling(node, key)
        if node.get(spelt):
            node[spelt] = how(node[spelt])

    def each(how: Any) -> Any:
        def apply(value: Any) -> Any:
            items = as_list(value) if isinstance(value, str) else value
            return [how(item) for item in items] if isinstance(items, list) else value

        return apply

    def repo(given: Any) -> Any:
        if isinstance(given, str) and raw.get(_spelling(raw, "suite")):  # the name of one of its repositories
            return given
        node = {"source": given} if isinstance(given, str) else given
        change(node, "source", absolute)
        change(node, "questions", absolute)
        return node

    def wiki(node: Any) -> Any:
        change(node, "path", absolute)
        change(node, "mounts", each(absolute))
        change(node, "executable", lambda text: absolute(text) if "/" in str(text) else text)
        change(node, "command", command)
        return node

    try:
        change(raw, "repos", each(repo))
        change(raw, "wikis", each(wiki))
    except ValueError as error:
        raise InputError(f"a command or path of the study cannot be read: {error}") from None
    change(raw.get(_spelling(raw, "questions")), "path", absolute)
    change(raw, "suite", lambda text: text if str(text).lower() in SHIPPED else absolute(text))
    change(raw.get(_spelling(raw, "recording")), "pack", absolute)
    change(raw, "prices", lambda value: read_yaml(Path(absolute(value))) if isinstance(value, str) else value)
    return raw
