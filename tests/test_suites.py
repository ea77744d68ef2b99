"""A suite of one's own, under every command that takes `--suite`."""

import json

import pytest

from tests import shop as fixture
from tests.conftest import files_holding, needs_bubblewrap
from wikibench_lib import load_run
from wikibench_lib.analysis.leaderboard import leaderboard
from wikibench_lib.runs import suites
from wikibench_lib.runs.study_file import build_study
from wikibench_lib.util.errors import InputError


@pytest.fixture
def suite(shop):
    listing = {"repos": [{"source": str(shop.repo), "commit": fixture.git(shop.repo, "rev-parse", "HEAD")}]}
    return fixture.write(
        shop.folder / "mine", {"suite.yaml": json.dumps(listing), "shop.jsonl": shop.questions.read_text()}
    )


def test_a_suite_is_known_by_its_content(shop, suite):
    before = suites.load_suite(str(suite)).hash
    rows = (suite / "shop.jsonl").read_text()
    (suite / "shop.jsonl").write_bytes(b"\xef\xbb\xbf" + rows.replace("\n", "\r\n\r\n").encode())
    assert suites.load_suite(str(suite)).hash == before
    first = shop.run(shop.folder / "first", suite=str(suite), repos=["shop"], questions={})
    assert len(first.questions) == 6
    (suite / "shop.jsonl").write_text(rows.replace("Tell me", "Say", 1))
    second = shop.run(shop.folder / "second", suite=str(suite), repos=None, questions={})
    with pytest.raises(InputError, match="cannot mix suites"):
        leaderboard({"first": first, "second": second})


@pytest.fixture
def pair(shop):
    """A suite of two repositories. The shop has moved on since the suite pinned it."""
    depot = shop.folder / "depot"
    listing = [
        {"source": str(shop.repo), "commit": fixture.git(shop.repo, "rev-parse", "HEAD")},
        {"source": str(depot), "commit": fixture.commit(depot, fixture.source_files() | {"depot.py": "DOORS = 2\n"})},
    ]
    fixture.commit(shop.repo, {"shop/later.py": "LATER = 1\n"})
    rows = shop.questions.read_text()
    files = {"suite.yaml": json.dumps({"repos": listing}), "shop.jsonl": rows, "depot.jsonl": rows}
    return fixture.write(shop.folder / "pair", files)


def test_a_study_that_makes_its_own_questions_is_not_of_the_suite(shop, suite):
    study = build_study(shop.raw(suite=str(suite), repos=None, questions={"areas": 5}))
    assert (study.suite, study.repos[0].questions) == (None, None)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("repos.0.commit=main", "shop has another `commit`"),
        ("repos.0.exclude=tests", "shop has another `exclude`"),
        ("repos.0.wiki_dirs=docs", "shop has another `wiki_dirs`"),
        ("repos.0.questions=other.jsonl", "shop has another `questions`"),
        ("questions.kinds=coverage", "it leaves out a kind of question"),
        ("questions.kinds=change", "it leaves out a kind of question"),
    ],
)
def test_a_study_that_changes_what_the_suite_freezes_is_told_that_it_is_not_of_it(shop, suite, capfd, change, reason):
    study = build_study(shop.raw(suite=str(suite), repos=None, questions={}), [change])
    assert study.suite is None and reason in capfd.readouterr().err


@pytest.mark.parametrize("change", ["repos.0.source=elsewhere/shop", "questions.kinds=coverage,retrieval,change"])
def test_another_copy_or_further_tasks_leave_a_study_in_its_suite(shop, suite, change):
    assert build_study(shop.raw(suite=str(suite), repos=None, questions={}), [change]).suite == str(suite)


def test_score_takes_one_repository_of_a_suite_by_name_or_from_a_copy(shop, pair, command):
    suite = suites.load_suite(str(pair))
    for number, repo in enumerate(["shop", shop.repo]):
        out = shop.folder / f"run-{number}"
        assert command("score", "--suite", pair, "--repo", repo, "--wiki", shop.wiki, "--out", out).code == 0
        run = load_run(out).run
        assert [repo["commit"] for repo in run.repos] == [suite.repos["shop"]["commit"]]
        assert run.manifest["suite"]["hash"] == suite.hash


def test_the_gate_asks_a_suite_s_questions_about_each_of_its_repositories(shop, pair, server, command):
    whole = {f"{name}.md": "\n".join([name, *fixture.lines(name)]) for name in fixture.MODULES}
    for repo in ("shop", "depot"):
        fixture.write(shop.folder / "old" / repo, whole)
        fixture.write(shop.folder / "new" / repo, {"index.md": "# A shop\n\nIt sells things.\n"})
    sides = ["--before", shop.folder / "old", "--after", shop.folder / "new"]
    done = command("gate", "--suite", pair, *sides, "--model", "openai/m", "--out", shop.out, "--json")
    assert (done.code, done.json["decision"]) == (1, "worse")
    results = load_run(shop.out)
    scored = results.answers.dropna(subset="score")
    assert scored.groupby("wiki").score.mean().to_dict() == {"before": 1, "after": 0}
    assert set(scored.repo) == {"shop", "depot"} and set(scored.question_id) <= set(fixture.MODULES)
    assert results.run.manifest["suite"]["hash"] == suites.load_suite(str(pair)).hash
    assert "questions" not in {call["role"] for call in results.run.calls}


@needs_bubblewrap
def test_a_suite_s_harbor_job_ranks_beside_its_local_run(shop, pair, command):
    study = shop.study_file(questions={}, conditions=["wiki"])
    tasks = shop.folder / "tasks"
    assert command("harbor", "export", study, "--suite", pair, "--out", tasks).code == 0
    assert [len(path.read_text().splitlines()) for path in tasks.glob("*/tests/questions.jsonl")] == [6, 6]
    assert not (tasks / "shop/environment/repo/shop/later.py").exists()
    assert not files_holding(tasks / "shop", str(shop.folder))
    assert command("harbor", "run", tasks, "-o", shop.folder / "jobs", "--job-name", "job").code == 0
    assert command("harbor", "import", shop.folder / "jobs/job", "--out", shop.folder / "remote").code == 0
    local = shop.run(suite=str(pair), repos=None, questions={}, conditions=["wiki"])
    board = leaderboard({"local": local, "remote": load_run(shop.folder / "remote")})
    assert board["suite"]["hash"] == suites.load_suite(str(pair)).hash
    assert [entry["rank"] for entry in board["entries"]] == [1, 1]
