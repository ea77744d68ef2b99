"""What each command does, and what it prints. Each imports only what it needs."""

import json
import os
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from wikibench_lib.errors import InputError
from wikibench_lib.files import Json, without_nan
from wikibench_lib.study import ALL_REPOS, LEXICAL, Study
from wikibench_lib.study_file import build_study, load_study


class Outcome(NamedTuple):
    text: str
    data: Json
    code: int = 0


def dispatch(args: Namespace) -> int:
    run = {"compare": _compare, "recheck": _recheck, "check-judge": _check_judge, "harbor": _harbor}
    with redirect_stdout(sys.stderr):  # whatever a library prints cannot spoil the JSON
        outcome = run.get(args.command, _study)(args)
    text = "".join(c if c.isprintable() or c == "\n" else " " for c in outcome.text)
    text = text.encode(sys.stdout.encoding or "utf-8", "backslashreplace").decode(sys.stdout.encoding or "utf-8")
    try:
        print(json.dumps(without_nan(outcome.data)) if getattr(args, "json", False) else text, flush=True)
    except BrokenPipeError:  # `| head` has read enough, and the exit code must still be the verdict
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return outcome.code


def _load(args: Namespace) -> Study:
    given: dict[str, Any] = {name: getattr(args, name) for name in ("model", "conditions", "concurrency", "budget")}
    overrides = [f"questions.path={Path(args.questions).expanduser().absolute()}"] if args.questions else []
    if args.command == "sweep":
        given["sweep"] = {"role": args.role, "models": args.models}
    if args.command == "score":
        raw = {"name": "score", "repos": [{"source": args.repo, "commit": args.commit}]}
        return build_study(
            raw | {"wikis": [{"name": "wiki", "path": args.wiki}]}, overrides + args.set, "score", **given
        )
    unnamed_writer_sweep = args.command == "sweep" and args.role == "writer" and not args.study
    return load_study("sweep" if unnamed_writer_sweep else args.study, overrides + args.set, **given)


def _study(args: Namespace) -> Outcome:
    study = _load(args)
    if args.dry_run:
        from wikibench_lib.forecast import forecast

        return Outcome(text := forecast(study, args.out), {"plan": text})
    from wikibench_lib import pipeline

    if args.command == "score" and (study.engine != "local" or study.sweep):
        raise InputError("`score` runs one wiki on this machine; for Harbor or a sweep, use a study file")
    return _finished(*(pipeline.score if args.command == "score" else pipeline.report)(study, args.out))


def _finished(folder: Path, summary: Json) -> Outcome:
    rows = [row for row in summary["scores"] if row["kind"] == "all" and row["repo"] != ALL_REPOS]
    several = len({row["method"] for row in rows}) > 1
    table = [["repository", "wiki", "condition", "score", "95% interval", "n", "unscored", "method" * several]]
    for row in rows:
        bounds = "too few areas" if row["low"] is None else f"{row['low']:.3f} to {row['high']:.3f}"
        numbers = ["-", "-"] if row["score"] is None else [f"{row['score']:.3f}", bounds]
        counts = [str(row["n"]), str(row["failures"]), row["method"] * several]
        table.append([row["repo"], row["wiki"], row["condition"], *numbers, *counts])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [f"Scores ({summary['made_by']})"]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    for heading, sentences in (summary["findings"] | {"Warnings": summary["warnings"]}).items():
        lines += ["", heading, *(f"- {sentence}" for sentence in sentences)] if sentences else []
    for row in summary["robustness"]:
        held = {True: "held", False: f"changed ({row['which'] or 'a tie opened or closed'})", None: "has one entry"}
        agreed = "no fact in common" if row["agreement"] is None else f"agrees on {row['agreement']:.1%} of facts"
        lines += [
            "",
            f"Reader {row['reader']}, judge {row['judge']}: {agreed}; the ranking {held[row['ranking_held']]}.",
        ]
    cost = "unknown" if summary["cost"] is None else f"${summary['cost']:,.4f}"
    lines += ["", f"Cost: {cost}. Report: {folder / 'report.html'}"]
    complete = summary["status"] == "complete"
    lines += [] if complete else ["The run is incomplete. The same command resumes it."]
    return Outcome("\n".join(lines), summary | {"run": str(folder)}, 0 if complete else 3)


def _compare(args: Namespace) -> Outcome:
    from wikibench_lib import load_run
    from wikibench_lib.analysis.compare import compare, markdown

    result = compare(load_run(args.before), load_run(args.after), args.margin)
    return Outcome(markdown(result), result, {"regression": 1, "incomplete": 3}.get(result["verdict"], 0))


def _recheck(args: Namespace) -> Outcome:
    from wikibench_lib.pipeline import recheck

    return _finished(*recheck(args.run, args.reader, args.judge, args.budget))


def _check_judge(args: Namespace) -> Outcome:
    from wikibench_lib.judging.calibration import CODE_FACTS, check_judge

    path, out = Path(args.file or CODE_FACTS), Path(args.out) if args.out else None
    found = check_judge(args.task, path, args.model or LEXICAL, out=out)
    judge = "lexical baseline" if found["judge"] == LEXICAL else found["judge"]
    lines = [
        f"{args.task} judge ({judge}) on {found['n']} rows, with {found['failures']} failures",
        "balanced accuracy {balanced_accuracy:.3f} [{low:.3f}, {high:.3f}], kappa {kappa:.3f}".format(**found),
        "",
        "             accepted  rejected",
        "label true   {true_accepted:>8}  {true_rejected:>8}".format(**found["confusion"]),
        "label false  {false_accepted:>8}  {false_rejected:>8}".format(**found["confusion"]),
        "",
        *(f"{kind}: {row['right']} of {row['n']} right" for kind, row in found["by_kind"].items()),
        *(["", "Worst mistakes"] if found["mistakes"] else []),
        *(f"- {m['id']} (label {m['label']}): {m['fact'][:200]}\n  {m['reason'][:200]}" for m in found["mistakes"]),
    ]
    return Outcome("\n".join(lines), found, 3 if found["failures"] else 0)


def _harbor(args: Namespace) -> Outcome:
    from wikibench_lib.harbor import export, importing, jobs, trials

    if args.action == "import":
        return _finished(*importing.import_job(Path(args.job), Path(args.out)))
    jobs.program()
    if args.action == "export":
        tasks = export.export_study(_load(args), Path(args.out), args.run)
        return Outcome("\n".join(map(str, tasks)), {})
    job = jobs.launch(Path(args.tasks), Path(args.out), args.env, args.concurrency, args.extra)
    failed = trials.failures(job)
    lines = [*(f"{name}: {why}" for name, why in failed.items()), f"Next: wikibench harbor import {job} --out DIR"]
    return Outcome("\n".join(lines), {}, 3 if failed else 0)
