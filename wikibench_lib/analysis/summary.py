"""The whole analysis of a run, computed once and written to its folder."""

from functools import cached_property

import pandas as pd

from wikibench_lib.analysis import (
    advice,
    change_tasks,
    doubts,
    effort,
    effort_findings,
    estimates,
    findings,
    pages_read,
    robustness,
    truthfulness,
)
from wikibench_lib.analysis.by_page import Fixes
from wikibench_lib.analysis.figures import NEEDS, Drawn, draw_all
from wikibench_lib.analysis.report import page
from wikibench_lib.analysis.tables import Results, method_of, write_csv
from wikibench_lib.runs.manifest import missing_text
from wikibench_lib.runs.store import Run
from wikibench_lib.runs.study import LEXICAL
from wikibench_lib.util.files import Json, without_nan, write_atomic, write_json


class Analysis:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.results = Results(run)
        results = self.results
        self.method = method_of(results.panel)
        self.scores = estimates.scores(results.answers)
        self.comparisons = estimates.comparisons(results.answers, run.study.detect)
        self.generations = estimates.generations(results.wikis, results.headline(self.scores))
        self.causes = advice.causes_by_area(results)
        self.fixes = Fixes(results)
        self.known = advice.known_without_reading(results)
        self.complete = not doubts.gaps(results.everything)
        compared = results.headline(self.comparisons)
        self.standing = findings.standing(results, results.headline(self.scores), compared)
        self.findings = {
            "Does the wiki help?": findings.does_it_help(results, compared),
            "Is this wiki better than that one?": findings.which_is_better(results, compared),
        }
        self._efforts = effort.by_answer(results)
        self.effort = effort.effort(self._efforts)
        self.checks = truthfulness.checks(results)
        self.remarks = {
            "Is what the wiki cites true?": truthfulness.sentences(self.checks),
            "What did reading take?": effort_findings.what_it_took(self.effort),
            "Which agents did the work?": effort_findings.about_agents(results),
        }
        self.pages_read = pages_read.pages_read(run)
        self.remarks["Which pages does each wiki have?"] = pages_read.sentences(self.pages_read)
        self.changes = change_tasks.Changes(results.changes) if results.changes else None
        if self.changes:
            self.findings[change_tasks.HEADING] = self.changes.sentences() + change_tasks.ranking_sentences(
                self._ranking
            )
        self.agreement = robustness.agreement(results)
        self.warnings = doubts.disagreements(self.agreement) + doubts.warnings(results, compared, self.known)
        self.warnings += run.damage()
        self.warnings += effort_findings.warnings(results, results.headline(self.scores), self.effort)
        self.warnings += pages_read.warnings(self.pages_read)

    @cached_property
    def _ranking(self) -> pd.DataFrame:
        assert self.changes
        ranking = self.changes.ranking(self.results.headline(self.scores))
        return ranking[:0] if self.results.is_recall else ranking

    @property
    def _change_tables(self) -> dict[str, pd.DataFrame]:
        if not self.changes:
            return dict.fromkeys(["changes", "change_comparisons", "change_ranking"], pd.DataFrame())
        return {
            "changes": self.changes.scores,
            "change_comparisons": self.changes.comparisons,
            "change_ranking": self._ranking,
        }

    @property
    def _scores_of_every_kind(self) -> pd.DataFrame:
        """The change tasks get their row by kind, and are no part of the row `all`."""
        if not self.changes or self.results.is_recall:
            return self.scores
        apart = estimates.scores(self.changes.answers)
        return pd.concat([self.scores, apart[apart.kind != estimates.ALL_KINDS]], ignore_index=True)

    @cached_property
    def figures(self) -> dict[str, Drawn]:
        compared = self.results.headline(self.comparisons)
        found = None  # a quote cannot be placed in filler
        if not missing_text(self.run.manifest):
            found = effort.facts_found(self._efforts)
        recalls = self.changes.scores if self.changes else None
        return draw_all(self.results, self.scores, compared, self.generations, self.causes, found, recalls)

    def figure(self, name: str) -> Drawn | str:
        """A figure to show in a notebook, or what to run to get it."""
        return self.figures.get(name) or f"This run has no data for {name}. To get it, {NEEDS[name]}."

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        results = self.results
        method = {"method": self.method}
        return {
            "scores": self._scores_of_every_kind,
            **self._change_tables,
            "comparisons": self.comparisons,
            "effort": self.effort.assign(**method),
            "generations": self.generations,
            "between_repeats": robustness.between_repeats(results).assign(**method),
            "robustness": self.agreement,
            "causes_by_area": self.causes.assign(**method),
            "facts_to_add": advice.facts_to_add(results, self.fixes.missing).assign(**method),
            "pages": self.fixes.pages.assign(**method),
            "contradictions": self.fixes.contradictions,
            "audit": results.audit,
            "checks": self.checks,
            "known_without_reading": self.known.assign(**method),
            "wikis": results.wikis,
            "spending": results.spending,
            "dropped": results.dropped,
        }

    def summary(self) -> Json:
        """`conditions` is for the first wiki, over all repositories; `scores` has the rest."""
        scores = self.results.headline(self.scores)
        overall = estimates.widest(scores[(scores.kind == estimates.ALL_KINDS) & scores.group.isin(["real", "none"])])
        conditions = overall.drop_duplicates("condition").set_index("condition")
        lexical = self.results.panel["reader"] == self.results.panel["judge"] == LEXICAL
        shown = ["score", "low", "high", "n", "failures", "clusters"]
        listed = [
            "scores",
            "comparisons",
            "effort",
            "generations",
            "robustness",
            "spending",
            "checks",
            "contradictions",
        ]
        listed += self._change_tables
        return without_nan(
            {
                "method": "lexical" if lexical else "model",
                "made_by": self.method,
                "status": "complete" if self.complete else "incomplete",
                "conditions": conditions[shown].to_dict("index"),
                "agents": effort_findings.agents_used(self.run.manifest),
                "measure": "recall" if self.results.is_recall else "facts",
                "pages_read": self.pages_read,
                "standing": self.standing,
                "findings": self.findings,
                "remarks": {heading: sentences for heading, sentences in self.remarks.items() if sentences},
                "warnings": self.warnings,
                "cost": float(self.results.spending.cost.sum(skipna=False)),
            }
            | {name: self.tables[name].to_dict("records") for name in listed}
        )

    def save(self) -> None:
        folder = self.run.path
        results = self.results.everything
        methods = results.answers[["reader", "judge", "method"]].drop_duplicates()
        write_csv(results.answers, folder / "answers.csv")
        for name, table in (
            self.tables | {"facts": results.facts.merge(methods), "questions": results.questions}
        ).items():
            if len(table):
                write_csv(table, folder / "tables" / f"{name}.csv")
            else:
                (folder / "tables" / f"{name}.csv").unlink(missing_ok=True)
        for name in NEEDS:
            picture, table_file = (folder / "figures" / f"{name}.{ending}" for ending in ("png", "csv"))
            if drawn := self.figures.get(name):
                write_atomic(picture, drawn.png)
                write_csv(drawn.table, table_file)
            else:  # one left from an earlier version of the study would pass for current
                picture.unlink(missing_ok=True)
                table_file.unlink(missing_ok=True)
        summary = self.summary()
        write_atomic(folder / "report.html", page.render(results, summary, self.tables, self.figures, self.fixes))
        write_json(folder / "summary.json", summary)
        self.run.update(status=summary["status"])
