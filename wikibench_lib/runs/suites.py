"""A suite: repositories at pinned commits with frozen questions, known by the hash of its content."""

from dataclasses import dataclass
from pathlib import Path

from wikibench_lib.corpus.spec import Repo
from wikibench_lib.runs.study import Study
from wikibench_lib.util.errors import InputError
from wikibench_lib.util.files import Json, digest, read_rows, read_yaml, slug
from wikibench_lib.util.locations import DATA
from wikibench_lib.util.schema import as_list

SUITES = DATA / "suites"
SHIPPED = {"v1": "15e8d58bdb5be5fd513a70bb"}  # each with its hash, so that an edited one cannot pass for it
_PINS = ("commit", "sha256", "exclude", "wiki_dirs")  # the keys of a repository that decide its source


@dataclass(frozen=True)
class Suite:
    name: str
    hash: str
    repos: dict[str, Json]  # as a study gives them, by name


def load_suite(given: str) -> Suite:
    """A shipped suite's name, or a folder with a suite.yaml and a JSONL file of questions for each repository."""
    name = given.lower()
    folder = SUITES / name if name in SHIPPED else Path(given).expanduser().absolute()
    file = folder / "suite.yaml"
    if not file.is_file():
        raise InputError(f"no suite {given}: name one of {', '.join(SHIPPED)}, or a folder with a suite.yaml")
    repos = {}
    content = {}
    for row in read_yaml(file).get("repos") or []:
        repo = Repo.parse(row, str(file))
        if not (repo.commit or repo.sha256):
            raise InputError(f"{file}: {repo.name} needs a `commit` or a `sha256`, as a suite is frozen")
        questions = folder / f"{slug(repo.name)}.jsonl"
        repos[repo.name] = repo.model_dump(exclude_defaults=True) | {"questions": str(questions)}
        pinned = [getattr(repo, key) for key in _PINS]
        content[repo.name] = [pinned, [question for _, question in read_rows(questions)]]
    if not repos:
        raise InputError(f"{file} lists no `repos`")
    found = digest(content)
    if name in SHIPPED and found != SHIPPED[name]:
        raise InputError(f"suite {name} has been edited (its hash is {found}). Restore it, or give a copy's folder")
    shipped = [known for known, its_hash in SHIPPED.items() if its_hash == found]
    return Suite(shipped[0] if shipped else f"{folder.name} ({found[:8]})", found, repos)


def repos_of(suite: Suite, chosen: object) -> list[Json]:
    """A study's `repos` under a suite: all of its own, or those named. An entry may change keys, such as `source`."""
    entries = as_list(chosen or list(suite.repos))
    if not isinstance(entries, list):
        raise InputError("repos: expected a list")
    repos = []
    for entry in entries:
        given = entry if isinstance(entry, dict) else {"name": str(entry).strip()}
        name = given.get("name") or Repo.parse(given, "repos").name
        if name not in suite.repos:
            raise InputError(f"suite {suite.name} has no repository {name} (it has {', '.join(suite.repos)})")
        repos.append(suite.repos[name] | {key: value for key, value in given.items() if value is not None})
    return repos


def departure(suite: Suite, study: Study) -> str | None:
    """How the study differs from what the suite freezes, if it does. It may choose repositories, and add tasks."""
    for repo in study.repos:
        if repo.name not in suite.repos:
            return f"{repo.name} is not one of its repositories"
        frozen = Repo.parse(suite.repos[repo.name], suite.name)
        for key in (*_PINS, "questions"):
            if getattr(repo, key) != getattr(frozen, key):
                return f"{repo.name} has another `{key}`"
    kinds = study.questions.kinds
    if kinds and not {"coverage", "retrieval"} <= set(kinds):
        return "it leaves out a kind of question"
    return None
