"""The `wikibench` command's arguments and exit codes. Nothing heavy is imported until a command runs."""

import argparse
import errno
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from wikibench_lib.errors import InputError, Stopped
from wikibench_lib.secrets import one_line


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="wikibench",
        description="Does a generated wiki help a coding agent, and did a change to its generator make it better?",
        epilog="Exit codes: 0 done; 1 compare found a regression; 2 bad input; 3 incomplete, and resumable.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(group: "argparse._SubParsersAction[Any]", name: str, about: str) -> argparse.ArgumentParser:
        return group.add_parser(name, help=about, description=about, allow_abbrev=False)

    def settings(sub: argparse.ArgumentParser, study: bool = True) -> None:
        if study:
            sub.add_argument("study", nargs="?", default="", help="a study file, or a shipped study's name")
        sub.add_argument("--model", help="a litellm model for every role; without one, the lexical baseline")
        sub.add_argument("--questions", metavar="PATH", help="a JSONL file, a folder of questions, or an earlier run")
        sub.add_argument("--conditions", help="some of wiki,source,both,closed_book")
        sub.add_argument("--concurrency", metavar="N", help="model calls in flight (16)")
        sub.add_argument("--budget", metavar="USD", help="the most that the run folder may have cost")
        sub.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a key of the study")

    def output(sub: argparse.ArgumentParser, required: bool = False) -> None:
        sub.add_argument("--out", default="", required=required, metavar="DIR", help="the run folder")
        sub.add_argument("--dry-run", action="store_true", help="show what would run and its cost; spend nothing")
        as_json(sub)

    def as_json(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("--json", action="store_true", help="print one JSON object and nothing else")

    report = command(commands, "report", "run a study's notebooks, and draw its figures")
    settings(report)
    output(report)

    score = command(commands, "score", "score one wiki of one repository")
    score.add_argument("--repo", required=True, metavar="SRC", help="a git URL, a checkout, a folder or an archive")
    score.add_argument("--commit", metavar="REV", help="a commit, tag or branch (HEAD)")
    score.add_argument("--wiki", required=True, metavar="DIR", help="a folder of pages, or one file")
    settings(score, study=False)
    output(score, required=True)

    sweep = command(commands, "sweep", "run a study once for each model, in parallel, into one analysis")
    settings(sweep)
    sweep.add_argument("--models", required=True, metavar="A,B")
    sweep.add_argument("--role", default="writer", choices=["writer", "reader", "judge"])
    output(sweep)

    compare = command(commands, "compare", "test whether a later run's wiki is worse than an earlier run's")
    compare.add_argument("before", metavar="RUN_BEFORE")
    compare.add_argument("after", metavar="RUN_AFTER")
    compare.add_argument("--margin", type=float, default=0.0, metavar="X", help="a drop in score to tolerate (0)")
    as_json(compare)

    recheck = command(commands, "recheck", "read or judge a stored run with another model, and see if it agrees")
    recheck.add_argument("run", metavar="RUN")
    recheck.add_argument("--reader", metavar="MODEL")
    recheck.add_argument("--judge", metavar="MODEL")
    recheck.add_argument("--budget", type=float, metavar="USD", help="a new budget for the run folder")
    as_json(recheck)

    check = command(commands, "check-judge", "score a judge against rows of id, fact, text and label")
    check.add_argument("task", choices=["presence", "grounding"])
    check.add_argument("file", nargs="?", metavar="FILE", help="JSONL (the shipped, model-labelled code facts)")
    check.add_argument("--model", help="a litellm model, or nli; without one, the lexical judge")
    check.add_argument("--out", metavar="DIR", help="keep the calls here, so that a second check repeats none")
    as_json(check)

    harbor = command(commands, "harbor", "run on Harbor").add_subparsers(dest="action", required=True, metavar="ACTION")
    export = command(harbor, "export", "write one Harbor task for each repository of a study")
    settings(export)
    export.add_argument("--out", required=True, metavar="TASKS")
    export.add_argument("--run", default="", metavar="DIR", help="the run folder that makes and keeps the questions")
    launch = command(harbor, "run", "run exported tasks; further options go to `harbor run` unchanged")
    launch.add_argument("tasks", metavar="TASKS")
    launch.add_argument(
        "-e", "--env", default="auto", help="bubblewrap, or one of Harbor's: docker, podman, daytona..."
    )
    launch.add_argument("-n", "--concurrency", type=int, default=2, metavar="N", help="trials at once (2)")
    launch.add_argument("-o", "--out", default="jobs", metavar="JOBS", help="the folder for job folders (jobs)")
    collect = command(harbor, "import", "turn a finished job into a run folder")
    collect.add_argument("job", metavar="JOB")
    collect.add_argument("--out", required=True, metavar="DIR")
    as_json(collect)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args, extra = build_parser().parse_known_args(argv)
        if extra and getattr(args, "action", None) != "run":
            raise InputError(f"unknown argument {extra[0]} (see wikibench {args.command} --help)")
        from wikibench_lib import commands

        args.extra = extra
        return commands.dispatch(args)
    except InputError as error:
        return _fail(error, 2)
    except Stopped as error:
        return _fail(f"{error}. The same command resumes", 3)
    except KeyboardInterrupt:
        return _fail("interrupted. The same command resumes", 3)
    except OSError as error:
        full = error.errno in (errno.EFBIG, errno.ENOSPC, errno.EDQUOT)
        return _fail(f"{error}{'. Free some space; the same command resumes' * full}", 3 if full else 2)
    finally:
        signal.signal(signal.SIGTERM, before)


def _fail(message: object, code: int) -> int:
    print(f"wikibench: {one_line(message, 900)}", file=sys.stderr)
    return code
