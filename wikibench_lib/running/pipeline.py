"""Runs a study's stages in order: as notebooks through papermill, with sweeps in parallel, or as plain calls."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from wikibench_lib.checking.stage import check_wikis
from wikibench_lib.harnesses.stage import make_wikis
from wikibench_lib.questions.stage import make_questions
from wikibench_lib.running import kernel
from wikibench_lib.running.kernel import Kernel
from wikibench_lib.running.parameters import declared_parameters
from wikibench_lib.running.planning import greet_models, open_run
from wikibench_lib.running.scoring import score_run
from wikibench_lib.runs.store import SHARED, Run, exclusive
from wikibench_lib.runs.study import Study
from wikibench_lib.util.errors import InputError, Stopped
from wikibench_lib.util.files import Json, slug
from wikibench_lib.util.locations import NOTEBOOKS
from wikibench_lib.util.parallel import notice

QUESTIONS = "01_questions"
WIKIS = "02_wikis"
READING = "03_reading"
JUDGING = "04_judging"
ANALYSIS = "05_analysis"
MOST_KERNELS = 4  # each takes some 400 MB
_UNSET: Json = {"study": "", "model": "", "settings": {}, "question_id": ""}
_SWEPT = {"writer": [WIKIS, READING, JUDGING], "reader": [READING, JUDGING], "judge": [JUDGING]}


def run_notebooks(study: Study, out: str | Path = "", engine: Callable[[Run], None] | None = None) -> tuple[Path, Json]:
    """Returns the run folder and its summary. `engine` does elsewhere what it can, once the questions are made."""
    with open_run(study, out) as run, Kernel() as shared:
        greet_models(run)
        if carry_on([partial(_alone, _notebook, run, shared, QUESTIONS)]):
            if engine:
                engine(run)
            if study.sweep:
                _sweep(run, shared, study.sweep.role, study.swept(study.sweep.role))
            else:
                _alone(_in_turn, run, shared, [WIKIS, READING, JUDGING])
        (run.path / "summary.json").unlink(missing_ok=True)
        _alone(_notebook, run, shared, ANALYSIS)
        if not (run.path / "summary.json").exists():
            raise Stopped(f"{ANALYSIS} wrote no summary.json")
        return run.path, json.loads((run.path / "summary.json").read_bytes())


def _sweep(run: Run, shared: Kernel, role: str, models: list[str]) -> None:
    """What the models share runs once: before them, or after them for writers, as the controls need a real wiki."""
    stages = _SWEPT[role]
    earlier_stages = [stage for stage in _SWEPT["writer"] if stage not in stages]
    _alone(_in_turn, run, shared, earlier_stages)
    shared.close()  # or it would hold its memory while it waits
    width = min(len(models), MOST_KERNELS, run.study.concurrency)
    calls_each = run.study.concurrency // width
    _side_by_side([partial(_branch, run, stages, model, calls_each) for model in models], width)
    if role == "writer":
        _alone(_branch, run, stages, SHARED, run.study.concurrency)


def _branch(run: Run, stages: list[str], owner: str, concurrency: int) -> None:
    """One model's part of a sweep, in a kernel of its own."""
    try:
        with Kernel() as own:
            _in_turn(run, own, stages, owner, concurrency)
    except InputError as error:
        if owner == SHARED:
            raise
        notice(f"{owner} failed, and the other models go on: {error}")


def _in_turn(run: Run, where: Kernel, stages: list[str], owner: str = "", concurrency: int = 0) -> None:
    carry_on([partial(_notebook, run, where, stage, owner, concurrency) for stage in stages])


def _alone[**P](job: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
    """Even a lone job gets a thread, so that this one is free to pass Ctrl-C on to the kernels."""
    _side_by_side([partial(job, *args, **kwargs)], width=1)


def _side_by_side(jobs: Sequence[Callable[[], None]], width: int) -> None:
    with ThreadPoolExecutor(width) as pool:
        running = [pool.submit(job) for job in jobs]
        try:
            wait(running)
        except KeyboardInterrupt:
            kernel.interrupt()
            while wait(running, timeout=2).not_done:  # a kernel between two cells ignores the signal
                kernel.interrupt()
            raise
    for future in running:
        future.result()


def _notebook(run: Run, where: Kernel, stage: str, owner: str = "", concurrency: int = 0) -> None:
    """Every parameter is passed, so that a value saved in the notebook by hand has no effect here."""
    if stage in (READING, JUDGING) and not any(cell.readable for cell in run.cells(owner)):
        return
    notice(f"{stage} ({owner})" if owner else stage)
    notebook = NOTEBOOKS / f"{stage}.ipynb"
    executed = run.path / "notebooks" / (slug(owner) if owner else "") / notebook.name
    values = _UNSET | {"run_dir": str(run.path), "only": owner, "concurrency": concurrency}
    declared = declared_parameters(notebook)
    try:
        where.execute(notebook, executed, {name: value for name, value in values.items() if name in declared})
    finally:
        kernel.remove_paths(executed, run.path)


def carry_on(stages: Sequence[Callable[[], None]]) -> bool:
    """True if no stage stopped. One that does holds back no other: what was read before an outage can be judged."""
    finished = True
    for stage in stages:
        try:
            stage()
        except Stopped as error:
            if kernel.interrupted.is_set():
                raise
            notice(f"stopped: {error}")
            finished = False
    return finished


def score(study: Study, out: str | Path) -> tuple[Path, Json]:
    """The notebooks' stages without the notebooks, with each answer judged as soon as it is in."""
    with open_run(study, out) as run:
        greet_models(run)
        if carry_on([partial(make_questions, run)]):
            carry_on([partial(stage, run) for stage in (make_wikis, check_wikis, score_run)])
        return run.path, analyse(run)


def analyse_again(path: str | Path) -> tuple[Path, Json]:
    """The tables, figures and report of a stored run. Needs no model, key or repository."""
    run = Run(path)
    with exclusive(run.path):
        return run.path, analyse(run)


def analyse(run: Run) -> Json:
    from wikibench_lib.analysis.summary import Analysis  # pandas and matplotlib wait until there is something to show

    analysis = Analysis(run)
    analysis.save()
    return analysis.summary()
