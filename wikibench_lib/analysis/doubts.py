"""The reasons to doubt a run's findings, and what is missing from it, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from wikibench_lib.analysis import contradictions
from wikibench_lib.analysis.findings import Sentence, count_of, rows_behind, shown, signed, where
from wikibench_lib.analysis.glossary import STAND_INS, plain
from wikibench_lib.analysis.tables import Results, method_of
from wikibench_lib.questions.following import SET_ASIDE
from wikibench_lib.runs.manifest import missing_text

AGREEING = 0.9  # the share of facts on which another reader or judge must agree for there to be no warning
MOST_PAGES_NAMED = 5


def warnings(results: Results, compared: pd.DataFrame, known: pd.DataFrame) -> list[str]:
    found = [*_unclear_leads(compared)]
    if "other_repo" in results.run.study.stand_ins and len(results.run.repos) == 1:
        found.append("The control `other_repo` (another repository's wiki) was not run: it needs a second repository.")
    if len(known):
        text = f"The reader already answers {count_of(len(known), 'question')} with a closed book, from memory."
        found.append(Sentence(f"{text} Those say little about a wiki.", condition="closed_book", sort="best"))
    set_aside = sum(str(reason).startswith(SET_ASIDE) for reason in results.dropped.reason)
    if set_aside:
        found.append(f"{count_of(set_aside, 'question')} set aside: the cited code has changed (tables/dropped.csv).")
    found += _misleading_pages(results)
    for problem in missing_text(results.run.manifest):
        limit = "not all that was read can be shown, or traced to its page"
        found.append(f"This run is from a pack, and its scores stand, but {limit}: {problem}.")
    found += _idle_readers(results)
    found += _troubled_generations(results)
    if results.run.manifest.get("confined") is False:
        found.append("The harnesses ran unconfined, so nothing kept them from the rubrics.")
    if results.spending.cost.isna().any():
        unpriced = results.spending.model[results.spending.cost.isna()].unique()
        found.append(f"The cost is incomplete: no price or no token count for {', '.join(unpriced)}.")
    return found + gaps(results.everything)


def _unclear_leads(compared: pd.DataFrame) -> Iterator[str]:
    """Controls and baselines that a wiki is not shown to beat."""
    tested = shown(compared[compared.family.isin(["control", "baseline"])])
    unclear = tested[(tested.verdict != "higher") & (tested.n > 0)]
    for (_, wiki, family), rows in unclear.groupby(["repo", "wiki", "family"], sort=False):
        first = next(rows.itertuples())
        if family == "control":
            text = (
                f"{where(first)}, some controls are not clearly below {wiki}. A control is a wiki spoiled on purpose, "
                "so these questions may not tell a good wiki from a bad one."
            )
        else:
            text = f"{where(first)}, {wiki} does not clearly beat the cheap baselines, which cost nothing to make."
        ahead = rows.low > 0
        if not ahead.all():
            text += f" It has no sure lead over {_leads(rows[~ahead])}."
        if ahead.any():
            text += (
                f" It is probably ahead of {_leads(rows[ahead])}, but with several comparisons at once "
                "so narrow a lead can come by chance."
            )
        yield Sentence(text, **rows_behind(first))


def _leads(rows: pd.DataFrame) -> str:
    return "; ".join(f"{plain(row.other_wiki, STAND_INS)}, {signed(row)}" for row in rows.itertuples())


def _misleading_pages(results: Results) -> Iterator[str]:
    answers = results.headline(results.answers)
    own = answers[(answers.group == "real") & (answers.condition == results.own_condition)]
    for (repo, wiki), rows in contradictions.trace(results, own).groupby(["repo", "wiki"], sort=False):
        text = f"On {repo}, {wiki}'s reader contradicted {count_of(len(rows), 'fact')} (tables/contradictions.csv)."
        pages = rows.page.value_counts()[:MOST_PAGES_NAMED]
        if len(pages):
            text += f" The pages that misled it most: {', '.join(f'{page} ({n})' for page, n in pages.items())}."
        yield Sentence(text, repo=str(repo), wiki=str(wiki), condition=results.own_condition, cause="contradicted")


def _idle_readers(results: Results) -> Iterator[str]:
    open_book = results.answers[(results.answers.status == "ok") & (results.answers.condition != "closed_book")]
    for reader, turns in open_book.groupby("reader").turns:
        unread = int((turns == 1).sum())
        if unread:
            yield (
                f"The reader {reader} gave {unread} of {len(turns)} answers without looking anything up, so they score "
                "0 whatever the wiki holds. Check that it can call tools."
            )


def _troubled_generations(results: Results) -> Iterator[str]:
    for wiki in results.wikis[results.wikis.group == "real"].itertuples():
        if wiki.outcome != "ok" or wiki.attempt > 1:
            what = f"took {wiki.attempt:.0f} attempts" if wiki.outcome == "ok" else f"is {wiki.outcome}"
            detail = f": {wiki.detail}" if isinstance(wiki.detail, str) else ""
            yield f"On {wiki.repo}, generation {wiki.repeat} of {wiki.wiki} {what}{detail}."


def disagreements(agreement: pd.DataFrame) -> list[str]:
    """Each further reader and judge, of a recheck or a sweep, that changes many verdicts or the ranking."""
    found: list[str] = []
    for row in agreement.to_dict("records"):
        changes = []
        if row["agreement"] < AGREEING:
            changes.append(f"{1 - row['agreement']:.0%} of facts get another verdict")
        if row["reversed"]:
            changes.append(f"the ranking changes ({row['which']} swap places)")
        elif row["tied_under_one"]:
            changes.append("the ranking changes (a tie opens or closes)")
        if changes:
            text = (
                f"Another way of scoring ({method_of(row)}) disagrees: {', and '.join(changes)}. "
                "The findings depend on who reads and judges."
            )
            found.append(Sentence(text, reader=row["reader"], judge=row["judge"]))
    return found


def gaps(results: Results) -> list[str]:
    """What is missing from the run. It is complete if there is nothing."""
    found: list[str] = []
    unscored = results.answers.status[results.answers.status != "ok"].value_counts()
    if len(unscored):
        counted = ", ".join(f"{count} {status}" for status, count in unscored.items())
        text = f"{unscored.sum()} of {len(results.answers)} answers have no score, and are in no mean: {counted}."
        errors = results.answers.error.dropna()
        if len(errors):
            text += f" The commonest error: {errors.mode().iloc[0][:200]}"
        found.append(Sentence(text, score="none", reader="", judge=""))
    failed = int(results.dropped.failed.sum())
    if failed:
        found.append(f"{failed} questions or area lists were lost to failed model calls.")
    unknown = int((results.facts.cause == "unknown").sum())
    if unknown:
        found.append(Sentence(f"{unknown} missed facts have no cause yet.", cause="unknown", reader="", judge=""))
    asked = set(results.questions.repo)
    return found + [f"{repo['name']} has no questions." for repo in results.run.repos if repo["name"] not in asked]
