"""What a study may say. docs/study.md is its reference."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    field_serializer,
    model_validator,
)

from wikibench_lib.corpus.spec import ALL_REPOS, Repo
from wikibench_lib.runs.money import Price
from wikibench_lib.util.files import Json, plain_key, slug
from wikibench_lib.util.schema import Settings, Several, ShellWords, Word
from wikibench_lib.util.secrets import SECRET_NAME, references, with_references, with_values

LEXICAL = "lexical"
NLI = "nli"
LOCAL = (LEXICAL, NLI)  # stand where a model's name does, and cost nothing
CONTROLS = ("empty", "other_repo", "shuffled", "falsified")
BASELINES = ("readme", "file_list")
WIKI_CONDITIONS = ("wiki", "both")


def _typed(value: Any) -> Any:
    """YAML scalars arrive as text; those that go on to a provider get their JSON types back."""
    if isinstance(value, dict):
        if secret := next(
            (key for key in value if SECRET_NAME.search(plain_key(key)) and not references(value[key])), None
        ):
            raise ValueError(f"'{secret}' would be stored with the run: put keys in environment variables")
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"true|false|-?(0|[1-9]\d*)(\.\d+)?", value.lower()):
        return json.loads(value.lower())
    return value


def _without_keys(variables: dict[str, str]) -> dict[str, str]:
    _typed(variables)
    return variables


Name = Annotated[str, Field(min_length=1, max_length=200)]
Kind = Annotated[Literal["coverage", "retrieval", "change"], Word]
Control = Annotated[Literal["empty", "other_repo", "shuffled", "falsified", "readme", "file_list"], Word]
Condition = Annotated[Literal["wiki", "source", "both", "closed_book"], Word]


class Wiki(Settings):
    harness: Annotated[Literal["folder", "command", "openwiki", "deepagents"], Word] = "folder"
    name: str = ""
    repos: Annotated[list[str], Several] = []
    path: str | None = None
    in_repo: str | None = None
    cost: PositiveFloat | None = None
    writer: Name | None = None
    version: str | None = None
    executable: str | None = None
    command: Annotated[list[str], ShellWords] = []
    env: dict[str, str] = {}
    mounts: Annotated[list[str], Several] = []

    @model_validator(mode="after")
    def _complete(self) -> Self:
        folder = {"path", "in_repo", "cost"}
        program = {"writer", "version", "env", "mounts"}
        own = {"folder": folder, "command": program | {"command"}, "openwiki": program | {"executable"}}
        foreign = (folder | program | {"command", "executable"}) - own.get(self.harness, program)
        if stray := sorted(key for key in foreign if getattr(self, key)):
            raise ValueError(f"`{stray[0]}` does not apply to the {self.harness} harness")
        if self.harness == "folder" and bool(self.path) == bool(self.in_repo):
            raise ValueError("a folder wiki needs either `path` (on disk) or `in_repo` (at the pinned commit)")
        if self.harness == "command" and not self.command:
            raise ValueError("the command harness needs a `command`")
        _typed(self.env)
        self.name = self.name or (f"{self.harness}-{self.version}" if self.version else self.harness)
        return self


class Role(Settings):
    model: Name | None = None
    temperature: Annotated[float, Field(ge=0)] = 0.0
    max_tokens: PositiveInt = 8192
    params: Annotated[Json, BeforeValidator(_typed)] = {}
    _stored_params: Json = PrivateAttr({})

    def model_post_init(self, _context: Any) -> None:
        """`params` holds what is sent. What is stored or hashed has `${NAME}` in place of each key."""
        self._stored_params = with_references(self.params)
        self.params = with_values(self.params)

    @field_serializer("params")
    def _without_keys(self, params: Json) -> Json:
        return self._stored_params if with_values(self._stored_params) == params else with_references(params)

    @property
    def variables(self) -> list[str]:
        """The environment variables that `params` draws on."""
        return references(self._stored_params)

    @model_validator(mode="before")
    @classmethod
    def _just_a_model(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given


class ToolLimits(Role):
    max_steps: Annotated[int, Field(ge=1, le=500)] = 15
    max_read_tokens: PositiveInt | None = None
    max_answer_words: PositiveInt = 300


class ExplorerSettings(ToolLimits):
    pointer: bool = True  # tell the reader where a wiki starts, as a repository's AGENTS.md would


class Questioner(ToolLimits):
    path: str | None = None
    areas: Annotated[int, Field(ge=1, le=1000)] = 12
    min_areas: Annotated[int, Field(ge=1, le=1000)] | None = None
    per_area: Annotated[int, Field(ge=0, le=1000)] | None = None
    kinds: Annotated[list[Kind], Several, Field(min_length=1)] | None = None
    changes: Annotated[int, Field(ge=1, le=5000)] = 100

    @property
    def mines_changes(self) -> bool:
        return "change" in (self.kinds or ())


class JudgeSettings(Role):
    window_tokens: Annotated[int, Field(ge=200)] = 40_000


class Writer(Role):
    max_tokens: PositiveInt = 32_768
    timeout: PositiveFloat = 3600.0
    budget: PositiveFloat | None = None
    parallel: PositiveInt = 2
    confine: bool = True


class Retry(Settings):
    attempts: Annotated[int, Field(ge=1, le=100)] = 10
    reasks: Annotated[int, Field(ge=0, le=20)] = 4
    backoff: PositiveFloat = 0.5
    timeout: PositiveFloat = 600.0


class AgentProgram(Settings):
    """How to start `agent/NAME`. Claude Code and Codex need no `command`."""

    command: Annotated[list[str], ShellWords] = []
    executable: str | None = None
    args: Annotated[list[str], ShellWords] = []
    env: Annotated[dict[str, str], AfterValidator(_without_keys)] = {}
    parallel: Annotated[int, Field(ge=1, le=64)] = 2


class Sweep(Settings):
    role: Annotated[Literal["writer", "reader", "judge"], Word] = "writer"
    models: Annotated[list[Name], Several, Field(min_length=1)]


class Harbor(Settings):
    environment: str = "auto"
    trials: PositiveInt = 2


class Recording(Settings):
    """A pack of this study's run, which stands in for it when no model is given."""

    pack: str
    by: Name
    otherwise: str | None = None  # the study to run in this one's place when, with no model, a setting is changed


class Study(Settings):
    name: Name = "study"
    suite: str | None = None
    recording: Recording | None = None
    repos: Annotated[list[Repo], Several, Field(min_length=1)]
    wikis: Annotated[list[Wiki], Several, Field(min_length=1)]
    conditions: Annotated[list[Condition], Several, Field(min_length=1)] = ["wiki", "source", "both"]
    controls: bool | Annotated[list[Control], Several] = False
    causes: bool = True
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    model: Name | None = None
    questions: Questioner = Questioner()
    writer: Writer = Writer()
    reader: ExplorerSettings = ExplorerSettings()
    judge: JudgeSettings = JudgeSettings()
    sweep: Sweep | None = None
    detect: Annotated[float, Field(gt=0, lt=1)] = 0.05
    seed: int = 0
    concurrency: Annotated[int, Field(ge=1, le=1024)] = 16
    budget: PositiveFloat | None = None
    prices: dict[str, Price] = {}
    agents: dict[str, AgentProgram] = {}
    retry: Retry = Retry()
    engine: Annotated[Literal["local", "harbor"], Word] = "local"
    harbor: Harbor = Harbor()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.conditions = list(dict.fromkeys(self.conditions))
        repos = [repo.name for repo in self.repos]
        if len(set(repos)) < len(repos) or ALL_REPOS in repos:
            raise ValueError(f"repos: give each its own `name`, other than '{ALL_REPOS}' (now: {', '.join(repos)})")
        for wiki in self.wikis:
            if unknown := set(wiki.repos) - set(repos):
                raise ValueError(f"wiki {wiki.name}: no repository is named {min(unknown)}")
        for repo in self.repos:
            names = [wiki.name for wiki in self.wikis_of(repo)]
            if len(set(names)) < len(names):
                raise ValueError(f"wikis: give each its own `name` (now: {', '.join(names)})")
            taken = set(names) & {*CONTROLS, *BASELINES}
            if self.controls and taken:
                raise ValueError(f"wikis: '{min(taken)}' is the name of a control")
        if self.swept("writer") and all(wiki.harness == "folder" for wiki in self.wikis):
            raise ValueError("a sweep over writers needs a wiki with a harness; this study has only folders")
        if self.engine == "harbor" and self.budget:
            raise ValueError("`budget` cannot hold across Harbor's sandboxes; `writer.budget` limits each generation")
        return self

    def model_for(self, role: str) -> str:
        return getattr(self, role).model or self.model or LEXICAL

    @property
    def stand_ins(self) -> list[str]:
        """The controls and baselines that are asked for."""
        if self.controls is True:
            return [*CONTROLS, *BASELINES]
        return list(dict.fromkeys(self.controls or []))

    def swept(self, role: str) -> list[str]:
        return list(dict.fromkeys(self.sweep.models)) if self.sweep and self.sweep.role == role else []

    def wikis_of(self, repo: Repo) -> list[Wiki]:
        """A repository's wikis with their writers filled in: one copy of each harness for each swept writer."""
        wikis: list[Wiki] = []
        for wiki in self.wikis:
            if wiki.repos and repo.name not in wiki.repos:
                continue
            if wiki.harness == "folder":
                wikis.append(wiki)
            elif models := self.swept("writer"):
                wikis += [wiki.model_copy(update={"name": f"{wiki.name} ({m})", "writer": m}) for m in models]
            else:
                writer = wiki.writer or self.model_for("writer")
                wikis.append(wiki.model_copy(update={"writer": None if writer in LOCAL else writer}))
        return wikis

    def folder_name(self) -> str:
        """Runs under different models do not replace each other's tables unless the user asks for that."""
        parts = [self.name, self.model, self.sweep and f"{self.sweep.role}-sweep"]
        return slug(re.sub(r"[/: ]", "-", "-".join(str(part) for part in parts if part).lower()))
