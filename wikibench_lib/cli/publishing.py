"""`pack`, `unpack` and `leaderboard`: results that others can check and rank."""

from argparse import Namespace
from pathlib import Path

from wikibench_lib.cli import options
from wikibench_lib.cli.outcome import Outcome, finished
from wikibench_lib.util.errors import InputError

_WHERE = "where a repository of the run is now; once for each"


def add(commands: options.Commands) -> None:
    about = "write what a run's models did as one small file, without the repository's or the wiki's text"
    pack = options.command(commands, "pack", about, _pack)
    pack.add_argument("run", metavar="RUN")
    pack.add_argument("--out", required=True, metavar="FILE")
    pack.add_argument("--repo", action="append", default=[], metavar="SRC", help=_WHERE)
    options.add_json(pack)

    unpack = options.command(commands, "unpack", "rebuild a whole run from a pack and the pinned sources", _unpack)
    unpack.add_argument("file", metavar="FILE")
    unpack.add_argument("--out", required=True, metavar="DIR")
    unpack.add_argument("--repo", action="append", default=[], metavar="SRC", help=_WHERE)
    about = "a wiki that is not in its repository; once for each"
    unpack.add_argument("--wiki", action="append", default=[], metavar="DIR", help=about)
    options.add_json(unpack)

    board = options.command(commands, "leaderboard", "rank the wikis of runs or packs", _leaderboard)
    board.add_argument("runs", nargs="+", metavar="RUN")
    board.add_argument("--out", required=True, metavar="DIR")
    options.add_json(board)


def _pack(args: Namespace) -> Outcome:
    from wikibench_lib.running.packs.packing import pack_run
    from wikibench_lib.runs.store import Run

    file = Path(args.out).expanduser()
    answers = len(pack_run(Run(args.run), file, args.repo)["answers"])
    size = file.stat().st_size
    return Outcome(
        f"{file}: {answers} answers in {size:,} bytes", {"pack": str(file), "answers": answers, "bytes": size}
    )


def _unpack(args: Namespace) -> Outcome:
    from wikibench_lib.running.packs.unpacking import unpack
    from wikibench_lib.running.pipeline import analyse_again
    from wikibench_lib.runs.manifest import missing_text

    run = unpack(Path(args.file).expanduser(), Path(args.out), args.repo, args.wiki)
    problems = missing_text(run.manifest)
    outcome = finished(*analyse_again(run.path))
    return Outcome(outcome.text, outcome.data | {"problems": problems}, 3 if problems else outcome.code)


def _leaderboard(args: Namespace) -> Outcome:
    from wikibench_lib import load_run
    from wikibench_lib.analysis import leaderboard

    paths = [Path(run).expanduser().resolve() for run in args.runs]
    if len(set(paths)) < len(paths):
        raise InputError("a run is given twice")
    names = [path.name.removesuffix(".gz").removesuffix(".json") for path in paths]
    if len(set(names)) < len(names):
        names = args.runs
    board = leaderboard.leaderboard({name: load_run(path) for name, path in zip(names, paths, strict=True)})
    leaderboard.save(board, Path(args.out).expanduser())
    incomplete = any(entry["failures"] for entry in board["entries"])
    return Outcome(leaderboard.markdown(board), board, 3 if incomplete else 0)
