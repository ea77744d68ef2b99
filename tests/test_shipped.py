"""The shipped suite and reference runs. These fetch the two default source archives from the package index."""

import json
import shutil

import pandas as pd
import pytest

from wikibench_lib import load_run
from wikibench_lib.analysis.summary import Analysis
from wikibench_lib.analysis.tables import write_csv
from wikibench_lib.questions.draft import cite
from wikibench_lib.runs import suites
from wikibench_lib.runs.sources import load_source
from wikibench_lib.runs.study_file import load_study
from wikibench_lib.util.errors import InputError
from wikibench_lib.util.files import read_rows
from wikibench_lib.util.locations import DATA, HOME

PACK = DATA / "packs/default.json.gz"


def test_with_no_model_the_report_is_the_recorded_run_and_the_shipped_figures_are_its_own(command, tmp_path):
    done = command("report", "--json")
    assert done.code == 0 and done.json["made_by"].startswith("recorded run of")
    folder = tmp_path / "runs/default"
    assert load_run(folder).answers.score.equals(load_run(PACK).answers.score)
    shipped = sorted((HOME / "figures").glob("*.csv"))
    assert [table.name for table in shipped] == sorted(table.name for table in (folder / "figures").glob("*.csv"))
    for table in shipped:
        pd.testing.assert_frame_equal(pd.read_csv(table), pd.read_csv(folder / "figures" / table.name))
    assert json.loads((folder / "manifest.json").read_text())["suite"]["name"] == "v1"


@pytest.mark.parametrize(("name", "answers"), [("default", 240), ("large", 128), ("harnesses-k8s", 72)])
def test_a_reference_pack_is_small_whole_and_of_its_study(name, answers):
    pack = DATA / f"packs/{name}.json.gz"
    results = load_run(pack)
    assert pack.stat().st_size < 2_000_000
    assert results.answers.score.notna().tolist() == [True] * answers
    assert results.run.manifest["suite"] == {"name": "v1", "hash": suites.SHIPPED["v1"]}
    study = load_study(name)
    assert [repo["name"] for repo in results.run.repos] == [repo.name for repo in study.repos]
    assert [wiki.name for wiki in results.run.study.wikis] == [wiki.name for wiki in study.wikis]
    assert results.run.study.conditions == study.conditions


@pytest.mark.parametrize(("name", "figure"), [("large", "score_by_condition"), ("harnesses-k8s", "harnesses_by_kind")])
def test_a_reference_figure_s_table_is_its_pack_s(name, figure, tmp_path):
    drawn = Analysis(load_run(DATA / f"packs/{name}.json.gz").run).figures[figure]
    write_csv(drawn.table, tmp_path / "drawn.csv")
    shipped = pd.read_csv(HOME / f"docs/reference/{name}/{figure}.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "drawn.csv").drop(columns="method"), shipped.drop(columns="method")
    )


def test_the_default_study_is_live_with_a_model_and_lexical_with_other_settings():
    live = load_study(model="openai/m")
    assert (live.suite, live.recording, len(live.repos)) == ("v1", None, 2)
    lexical = load_study("lexical")
    assert load_study(model="lexical").repos == load_study("", ["seed=1"]).repos == lexical.repos
    assert load_study("", ["seed=1"]).folder_name() == "default"
    assert len(load_study(suite="v1", model="openai/m").repos) == 8


def test_the_suite_cites_lines_that_exist_in_the_default_repositories():
    study = load_study()
    for spec in study.repos:
        files = load_source(study, spec).files
        facts = [fact for _, row in read_rows(DATA / f"suites/v1/{spec.name}.jsonl") for fact in row["facts"]]
        assert len(facts) > 100
        assert all(cite(files, **lines) for fact in facts for lines in fact["evidence"])


def test_an_edited_suite_cannot_pass_for_the_shipped_one(tmp_path, monkeypatch):
    copy = shutil.copytree(suites.SUITES / "v1", tmp_path / "v1")
    assert suites.load_suite(str(copy)).name == "v1"
    questions = copy / "gmmff.jsonl"
    questions.write_text(questions.read_text().partition("\n")[2])
    assert suites.load_suite(str(copy)).name != "v1"
    monkeypatch.setattr(suites, "SUITES", tmp_path)
    with pytest.raises(InputError, match="has been edited"):
        suites.load_suite("v1")
