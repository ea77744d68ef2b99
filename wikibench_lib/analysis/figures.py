"""Which figures a run has the data for, and the table behind each."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from wikibench_lib.analysis import plots
from wikibench_lib.analysis.change_tasks import ALL_ERAS, BLIND, BLIND_NAMES, ERAS
from wikibench_lib.analysis.estimates import ALL_KINDS, frontier, widest
from wikibench_lib.analysis.findings import MOST_REPOS_NAMED, shown
from wikibench_lib.analysis.glossary import arm_words
from wikibench_lib.analysis.stats import ENOUGH_REPOS
from wikibench_lib.analysis.tables import Results, method_of, real_first
from wikibench_lib.judging.scoring import CAUSES
from wikibench_lib.runs.rubrics import FIRST_FILES

MOST_KINDS = 6  # imported questions may have any number; scores.csv has them all
SCORE = "score (share of facts)"
RECALL = f"recall (share of changed files among the first {FIRST_FILES})"
_GENERATE = "run a study that generates wikis: `make report STUDY=harnesses` or `make sweep MODELS=a,b`"
NEEDS = {
    "score_by_condition": "finish the run, so that there are scores",
    "score_by_kind": "finish the run, so that there are scores",
    "score_vs_reading_cost": "finish the run, so that there are scores",
    "facts_vs_tokens": "finish the run, or unpack it with its sources and wikis",
    "differences": "run two wikis, or the conditions `source` and `both`",
    "controls": "set `controls: true`",
    "change_recall": "add `change` to `questions.kinds`",
    "causes": "set `causes: true`",
    "harnesses_by_kind": _GENERATE,
    "score_vs_generation": _GENERATE,
    "files_read_vs_pages": _GENERATE,
    "score_by_model": "run `make sweep ROLE=judge MODELS=a,b`, or `wikibench recheck`",
}
_N_ANSWERS = "n counts scored answers."
_RANGES = "span the least and the most of the generations that were scored."


@dataclass
class Rows:
    """An estimate and its interval for each `label`, in a panel for each `panel`."""

    table: pd.DataFrame
    title: str
    note: str
    value: str = "score"
    axis: str = SCORE
    limits: str = "unit"

    def draw(self) -> Figure:
        return plots.interval_rows(self.table, self.value, self.title, self.axis, self.note, self.limits)


@dataclass
class Points:
    """`y` against `x`, in a panel for each of `x_axes`."""

    table: pd.DataFrame
    title: str
    note: str
    x_axes: dict[str, str]
    y_axis: str = SCORE

    def draw(self, narrow: bool = False) -> Figure:
        return plots.scatter(self.table, self.x_axes, self.y_axis, self.title, self.note, narrow)


class Curves(Points):
    """A line of `y` against `x` for each `label`, in its band."""

    def draw(self, narrow: bool = False) -> Figure:
        return plots.curves(self.table, self.x_axes, self.y_axis, self.title, self.note, narrow)


@dataclass
class Shares:
    """How each `label`'s count is split among `parts`."""

    table: pd.DataFrame
    title: str
    note: str
    parts: list[str]

    def draw(self) -> Figure:
        return plots.shares(self.table, self.parts, self.title, self.note)


type Chart = Rows | Points | Shares
type Charts = Iterator[tuple[str, Chart]]


@dataclass
class Drawn:
    png: bytes
    table: pd.DataFrame
    chart: Chart | None = None  # from which the report lays the figure out again, to fit any screen

    def __repr__(self) -> str:
        return f"<figure of {len(self.table)} rows>"  # a notebook stores this beside the picture

    def _repr_png_(self) -> bytes:
        return self.png


@dataclass
class _Caption:
    """The sentences that captions are made of."""

    method: str
    intervals: str

    def of(self, *remarks: str) -> str:
        return " ".join([self.method, self.intervals, *remarks])


def to_png(draw: Callable[[], Figure]) -> bytes:
    with plots.style(), io.BytesIO() as file:
        draw().savefig(file, format="png", metadata={"Software": None})
        return file.getvalue()


def draw_all(
    results: Results,
    scores: pd.DataFrame,
    compared: pd.DataFrame,
    made: pd.DataFrame,
    causes: pd.DataFrame,
    found: pd.DataFrame | None = None,
    recalls: pd.DataFrame | None = None,
) -> dict[str, Drawn]:
    if not scores.score.notna().any():
        return {}
    method = method_of(results.panel)
    clusters = "area" if len(results.run.repos) < ENOUGH_REPOS else "repository"
    caption = _Caption(f"{method[0].upper()}{method[1:]}.", f"95% intervals, clustered by {clusters}.")
    headline = real_first(_labelled(results.headline(scores)))
    charts = [
        *_score_charts(headline, caption),
        *_effort_chart(found, caption),
        *_control_chart(headline, caption),
        *_model_chart(scores, caption),
        *_difference_chart(compared, caption),
        *_cause_chart(causes, caption),
        *_change_chart(results, recalls),
        *_generation_charts(headline[headline.condition == results.own_condition], made, caption),
    ]
    drawn = {}
    for name, chart in charts:
        if chart.table.empty:
            continue
        if results.is_recall:
            _name_recall(chart)
        saved = chart.table.drop(columns="colour", errors="ignore")
        if "method" not in saved:
            saved = saved.assign(method=method)
        drawn[name] = Drawn(to_png(chart.draw), saved, chart)
    return drawn


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    labels = [arm_words(row.wiki, row.condition) for row in table.itertuples()]
    return table.assign(label=labels, colour=table.condition, panel=table.repo)


def _without_stand_ins(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores.group.isin(["real", "none"])]


def _score_charts(headline: pd.DataFrame, caption: _Caption) -> Charts:
    scores = _without_stand_ins(headline)
    overall = shown(scores[scores.kind == ALL_KINDS])
    remarks = [_N_ANSWERS]
    if (overall.condition == "closed_book").any():
        remarks.append("Closed book is scored on presence alone.")
    note = caption.of(*remarks)
    yield "score_by_condition", Rows(overall, "Score by condition", note)

    kinds = widest(scores[scores.kind != ALL_KINDS])
    kinds = kinds[kinds.kind.isin(kinds.kind.unique()[:MOST_KINDS])]
    yield "score_by_kind", Rows(kinds.assign(panel=kinds.kind + " questions"), "Score by kind of question", note)

    points = overall.rename(columns={"reading": "x", "reading_low": "x_low", "reading_high": "x_high"})
    points = points.rename(columns={"score": "y", "low": "y_low", "high": "y_high"})
    x_axes = {row.panel: f"{row.unit} per answer" for row in points.itertuples()}
    yield "score_vs_reading_cost", Points(points, "Score against reading cost", caption.of(), x_axes)


def _effort_chart(found: pd.DataFrame | None, caption: _Caption) -> Charts:
    if found is None:
        return
    rows = _labelled(shown(found)).rename(columns={"tokens": "x", "found": "y", "low": "y_low", "high": "y_high"})
    note = caption.of("A counted fact is found at the step that holds the judge's quote, or else at the last step.")
    x_axes = dict.fromkeys(rows.panel, "tokens read")
    yield "facts_vs_tokens", Curves(rows, "Facts found against tokens read", note, x_axes, "share of facts found")


def _control_chart(headline: pd.DataFrame, caption: _Caption) -> Charts:
    alone = shown(headline[(headline.kind == ALL_KINDS) & (headline.condition == "wiki")])
    if (alone.group != "real").any():
        alone = alone.assign(label=alone.wiki, colour=alone.group.replace("real", "wiki"))
        title = "Wikis against controls (grey) and cheap baselines (brown)"
        yield "controls", Rows(alone, title, caption.of(_N_ANSWERS), limits="zoom")


def _model_chart(scores: pd.DataFrame, caption: _Caption) -> Charts:
    if scores.method.nunique() > 1:
        overall = _labelled(widest(_without_stand_ins(scores[scores.kind == ALL_KINDS])))
        note = f"{caption.intervals} {_N_ANSWERS}"
        yield "score_by_model", Rows(overall.assign(panel=overall.method), "Score by reader and judge", note)


def _difference_chart(compared: pd.DataFrame, caption: _Caption) -> Charts:
    rows = shown(compared[compared.family.isin(["helps", "wikis"])])
    labels = [
        f"{arm_words(row.wiki, row.condition)} − {arm_words(row.other_wiki, row.other_condition)}"
        for row in rows.itertuples()
    ]
    rows = rows.assign(label=labels, panel=rows.repo, colour=rows.condition, failures=rows.unpaired)
    note = caption.of("n counts paired questions.")
    yield "differences", Rows(rows, "Paired differences in score", note, "difference", "difference in score", "signed")


def _change_chart(results: Results, recalls: pd.DataFrame | None) -> Charts:
    if recalls is None:
        return
    rows = real_first(_labelled(widest(results.headline(recalls))))
    rows = rows[(rows.era != ALL_ERAS) & (rows.group != "control")]
    rows = rows.assign(panel=rows.era.map(ERAS), label=rows.label.mask(rows.group == BLIND, rows.wiki.map(BLIND_NAMES)))
    rows = rows.assign(colour=rows.colour.mask(rows.group.isin([BLIND, "baseline"]), "baseline"))
    clusters = "changed file" if len(results.run.repos) < ENOUGH_REPOS else "repository"
    note = f"Reader: {results.panel['reader']}; no judge. 95% intervals, clustered by {clusters}. {_N_ANSWERS}"
    yield "change_recall", Rows(rows, "Finding the files of real changes", note, axis=RECALL)


def _name_recall(chart: Chart) -> None:
    """In a run of change tasks alone, every score is recall."""
    if isinstance(chart, Rows) and chart.axis == SCORE:
        chart.axis = RECALL
    elif isinstance(chart, Points) and chart.y_axis == SCORE:
        chart.y_axis = "recall"


def _cause_chart(causes: pd.DataFrame, caption: _Caption) -> Charts:
    if not causes[list(CAUSES)].to_numpy().any():
        return
    parts = ["counted", *CAUSES]
    if causes.unknown.any():
        parts.append("unknown")
    by_repo = causes.repo.nunique() <= MOST_REPOS_NAMED
    keys = ["repo", "wiki", "condition"] if by_repo else ["wiki", "condition"]
    totals = causes.groupby(keys, sort=False)[parts].sum().reset_index()
    totals["label"] = [arm_words(row.wiki, row.condition) for row in totals.itertuples()]
    if by_repo:
        totals["label"] = totals.repo + ": " + totals.label
    yield "causes", Shares(totals, "Where facts were lost", f"{caption.method} Counts of this run's facts.", parts)


def _generation_charts(own_scores: pd.DataFrame, made: pd.DataFrame, caption: _Caption) -> Charts:
    if made.empty or not made.generations.any():
        return
    rows = widest(own_scores[own_scores.group == "real"])
    rows = rows.assign(label=rows.wiki, panel=rows.kind + " questions")
    remarks = [_N_ANSWERS]
    if made.generations.max() == 1:
        remarks.append("One generation each, so the intervals leave out how much generations vary.")
    yield "harnesses_by_kind", Rows(rows, "Wikis by kind of question", caption.of(*remarks))

    x_axes = {"cost": "USD per wiki"} if made.cost.notna().any() else {"tokens": "tokens per wiki (no price is known)"}
    x_axes["seconds"] = "seconds per wiki"
    panels = [_generation_points(made, name, "score", "low", "high") for name in x_axes]
    points = pd.concat([panel.assign(frontier=frontier(panel.x, panel.y)) for panel in panels], ignore_index=True)
    note = caption.of(f"Horizontal whiskers {_RANGES}")
    yield "score_vs_generation", Points(points, "Score against the cost and time of generation", note, x_axes)

    if made.files_read.notna().any():
        points = _generation_points(made, "files_read", "pages", "pages_least", "pages_most")
        title = "Files read against pages written"
        note = f"Means; whiskers {_RANGES} Reads through a shell are not counted."
        yield "files_read_vs_pages", Points(points, title, note, {"files_read": "source files read"}, "pages written")


def _generation_points(made: pd.DataFrame, x: str, y: str, y_low: str, y_high: str) -> pd.DataFrame:
    columns = {"label": "wiki", "x": x, "x_low": f"{x}_least", "x_high": f"{x}_most", "y": y, "y_low": y_low}
    columns |= {"y_high": y_high, "generations": "generations", "failed": "failed", "n": "n"}
    return pd.DataFrame({ours: made[theirs] for ours, theirs in columns.items()}).assign(panel=x)
