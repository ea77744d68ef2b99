"""The shape of the project: what the wheel carries, and which way imports go."""

import ast
import os
import subprocess
import sys
import zipfile

import pytest

from wikibench_lib.locations import HOME, PACKAGE

STAGES = ["questions", "harnesses", "reading", "judging", "analysis"]


def imports(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return plain + [node.module for node in nodes if isinstance(node, ast.ImportFrom)]


@pytest.mark.parametrize("stage", STAGES[:-1])
def test_a_stage_never_imports_a_later_one(stage):
    used = {name.split(".")[1] for path in (PACKAGE / stage).glob("*.py") for name in imports(path) if "_lib." in name}
    assert used and not used & {*STAGES[STAGES.index(stage) + 1 :], "harbor", "pipeline", "planning"}


def test_one_module_talks_to_litellm():
    assert [path.name for path in PACKAGE.rglob("*.py") if "litellm" in imports(path)] == ["provider.py"]


def test_the_wheel_runs_a_report_outside_the_checkout(shop, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=HOME, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    bundled = tmp_path / "site/wikibench_lib/bundled"
    assert all(
        (bundled / "data" / name).is_file() for name in ("studies/default.yaml", "prices.yaml", "code-facts.jsonl")
    )
    env = {name: value for name, value in os.environ.items() if name != "WIKIBENCH_RUNS"} | {
        "PYTHONPATH": str(tmp_path / "site")
    }
    subprocess.run(
        [sys.executable, "-m", "wikibench_lib", "report", shop.study_file()], cwd=tmp_path, env=env, check=True
    )
    assert (tmp_path / "data/runs/study/figures/score_by_condition.png").is_file()
    assert str(bundled) in (tmp_path / "data/runs/study/notebooks/05_analysis.ipynb").read_text()
