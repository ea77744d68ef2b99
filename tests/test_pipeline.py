"""Whole runs: the notebooks through papermill, and `score`."""

import json
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import psutil
import pytest

from tests import shop as fixture
from tests.conftest import WIKIBENCH, files_holding, means
from tests.scripted import KEY, Fail, call, honest, say
from wikibench_lib import load_run
from wikibench_lib.running import kernel
from wikibench_lib.runs.store import exclusive
from wikibench_lib.util.errors import InputError, Stopped
from wikibench_lib.util.locations import NOTEBOOKS

THIRD = round(1 / 3, 9)


def test_report_runs_every_stage_over_http(shop, server, command):
    study = shop.study_file(questions={"per_area": 1}, conditions=["wiki", "source", "both", "closed_book"])
    done = command("report", study, "--model", "openai/m", "--out", shop.out)
    assert done.code == 0, done.err
    purposes = {request.purpose for request in server.requests}
    assert purposes == {"areas", "explore", "rubric", "check", "read", "presence", "grounding", "cause"}
    results = load_run(shop.out)
    assert results.questions.kind.value_counts().to_dict() == {"coverage": 6, "retrieval": 6}
    assert (results.answers.status == "ok").all()
    assert means(results)["closed_book"] == 0 < means(results)["wiki"] < means(results)["source"]
    sent, written = server.tokens()
    assert (results.spending.input_tokens.sum(), results.spending.output_tokens.sum()) == (sent, written)
    assert json.loads((shop.out / "summary.json").read_text())["cost"] == pytest.approx((2 * sent + 10 * written) / 1e6)
    assert [path.stem[:2] for path in sorted((shop.out / "notebooks").iterdir())] == ["01", "02", "03", "04", "05"]
    for name in ("score_by_condition", "score_by_kind", "score_vs_reading_cost"):
        assert (shop.out / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert set(pd.read_csv(shop.out / "figures" / f"{name}.csv").method) == {"reader: openai/m, judge: openai/m"}
    assert not files_holding(shop.out, KEY)
    assert fixture.git(shop.repo, "status", "--porcelain", "--ignored") == ""


def test_five_facts_four_present_three_grounded_score_exactly_0_6(shop, server, command):
    facts = ["alpha is 1", "beta is 2", "gamma is 3", "delta is 4", "omega is 5"]
    fixture.write(shop.wiki, {"facts.md": "\n".join(facts[:3])})
    fixture.write_rows(shop.questions, [{"question": "What are they?", "facts": facts}])

    def script(request):
        if request.purpose != "read":
            return honest(request)
        return (
            call(("answer", {"text": ". ".join(facts[:4])})) if request.turn else call(("read", {"path": "facts.md"}))
        )

    server.script = script
    options = ["--model", "openai/m", "--questions", shop.questions, "--conditions", "wiki", "--json"]
    done = command(*shop.score_args(*options))
    assert (done.code, done.json["method"]) == (0, "model")
    assert done.json["conditions"] == {
        "wiki": {"score": 0.6, "low": None, "high": None, "n": 1, "failures": 0, "clusters": 1}
    }
    asked = [
        (request.purpose, request.facts) for request in server.requests if request.purpose in ("presence", "grounding")
    ]
    assert asked == [("presence", facts), ("grounding", facts[:4])]
    assert done.json["cost"] is None  # the model has no price


def test_a_second_run_does_only_what_changed(shop, server):
    assert means(shop.run(model="openai/m")) == {"wiki": THIRD, "source": 1, "both": 1}

    def again(**keys):
        server.requests.clear()
        shop.run(model="openai/m", **keys)
        return {(request.model, request.purpose) for request in server.requests}

    assert again() == set()
    assert again(judge="openai/other") == {("other", "presence"), ("other", "grounding"), ("other", "cause")}
    assert again() == set()
    fixture.write(shop.wiki, {"new.md": "More."})
    assert ("m", "read") in again()
    assert all("A wiki about" in request.system for request in server.requests if request.purpose == "read")
    assert ("another", "read") in again(reader="openai/another")


def test_lexical_score_is_labelled_and_repeatable(shop, command, tmp_path):
    first = command(*shop.score_args("--json"))
    second = command(*shop.score_args("--json", "--out", tmp_path / "again"))
    wiki = first.json["conditions"]["wiki"]
    assert (first.code, first.json["method"]) == (0, "lexical")
    assert 0 < wiki["low"] < wiki["score"] < wiki["high"] <= 1
    assert wiki["score"] < first.json["conditions"]["source"]["score"]
    assert (shop.out / "answers.csv").read_text() == (tmp_path / "again/answers.csv").read_text()
    assert first.json["conditions"] == second.json["conditions"]
    for table in [shop.out / "answers.csv", *shop.out.glob("figures/*.csv"), shop.out / "tables/scores.csv"]:
        assert set(pd.read_csv(table).method) == {"lexical baseline"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--repo", "/no/such/repo"], "/no/such/repo does not exist"),
        (["--commit", "0123456"], "has no commit 0123456"),
        (["--wiki", "/no/such/wiki"], "wiki /no/such/wiki does not exist"),
        (["--set", "concurency=3"], "unknown key 'concurency' (did you mean concurrency?)"),
        (["--model", "nonsense"], "unknown model 'nonsense'"),
        (["--model", "deepseek/deepseek-v4-flash"], "set DEEPSEEK_API_KEY"),
        (["--model", "zai/glm-5.2"], "set ZAI_API_KEY"),
        (["--model", "openai/m", "--budget", "5"], "openai/m, which has no price"),
        (["--conditions", "wiki,sauce"], "not 'sauce'"),
        (["--concurrency", "0"], "concurrency"),
        (["--budget", "nan"], "budget"),
        (["--questions", "/no/such.jsonl"], "/no/such.jsonl do not exist"),
        (["--colour"], "unknown argument --colour"),
    ],
)
def test_bad_input_stops_in_one_line_before_any_call(shop, server, command, options, cause):
    done = command(*shop.score_args(*options))
    assert (done.code, done.out, len(done.err.splitlines())) == (2, "", 1)
    assert cause in done.err
    assert not server.requests
    assert not shop.out.exists()


def test_a_judge_that_the_provider_does_not_know_stops_before_the_reader_is_paid(shop, server, command):
    server.script = lambda request: (
        Fail(404, "The model `typo` does not exist") if request.model == "typo" else say("OK")
    )
    done = command(*shop.score_args("--model", "openai/m", "--set", "judge=openai/typo"))
    assert done.code == 2
    assert "does not know model openai/typo" in done.err.splitlines()[-1]
    assert not server.served


@pytest.mark.parametrize("verb", ["score", "report"])
def test_a_model_that_writes_no_usable_question_still_ends_with_its_failures_and_cost(shop, server, command, verb):
    server.script = lambda request: say("No JSON here.")
    args = shop.score_args() if verb == "score" else ["report", shop.study_file(questions={}), "--out", shop.out]
    done = command(*args, "--model", "openai/m", "--json")
    assert (done.code, done.json["conditions"], done.json["spending"][0]["failed"]) == (3, {}, 5)
    assert "1 questions or area lists were lost to failed model calls." in done.json["warnings"]


def test_a_folder_of_other_files_or_one_in_use_is_left_alone(shop, command):
    assert "holds other files" in command(*shop.score_args("--out", shop.wiki)).err
    assert sorted(path.name for path in shop.wiki.iterdir()) == sorted(fixture.wiki_files())
    shop.run()
    before = (shop.out / "manifest.json").read_bytes()
    with exclusive(shop.out):
        done = command(*shop.score_args())
    assert (done.code, (shop.out / "manifest.json").read_bytes()) == (2, before)
    assert "another run is using" in done.err


def test_a_moved_run_opens_without_its_repository(shop, tmp_path):
    before = shop.run().answers
    moved = shutil.move(shop.out, tmp_path / "elsewhere")
    shutil.rmtree(shop.repo)
    shutil.rmtree(shop.wiki)
    pd.testing.assert_frame_equal(load_run(moved).answers, before)


def test_a_newer_format_is_refused_by_name(shop):
    shop.run().run.update(format=99)
    with pytest.raises(InputError, match="format version 99"):
        load_run(shop.out)
    with pytest.raises(InputError, match="format version 99"):
        shop.run()


def test_a_run_folder_inside_a_plain_folder_never_becomes_source(shop):
    shutil.rmtree(shop.repo / ".git")
    digests = [shop.run(out=shop.repo / name).run.repos[0]["digest"] for name in ("first", "second")]
    assert digests[0] == digests[1]


def test_dry_run_counts_the_work_and_spends_nothing(shop, server, command):
    study = shop.study_file(model="openai/m")
    before = command("report", study, "--out", shop.out, "--dry-run").out
    assert "answers openai/m 18 0 $0.38 to $14.40" in " ".join(before.split())  # 18 x 3 x $0.007, and 18 x 16 x $0.05
    assert not server.requests
    assert not shop.out.exists()
    shop.run(model="openai/m")
    assert "answers openai/m 0 18" in " ".join(command("report", study, "--out", shop.out, "--dry-run").out.split())
    assert "unknown, as openai/x has no price" in command("report", study, "--model", "openai/x", "--dry-run").out


def test_help_does_not_import_litellm():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *WIKIBENCH[1:], "--help"], capture_output=True, text=True
    )
    assert "check-judge" in done.stdout
    assert "wikibench_lib.cli" in done.stderr
    assert "litellm" not in done.stderr


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_committed_clean_with_one_parameters_cell(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    assert [cell.metadata.get("tags") for cell in cells if cell.metadata.get("tags")] == [["parameters"]]


def notebook(path, *cells):
    made = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in ('commit = ""', *cells)])
    made.cells[0].metadata.tags = ["parameters"]
    made.metadata.kernelspec = {"name": "a-kernel-from-another-machine", "display_name": "x", "language": "python"}
    nbformat.write(made, path)
    return path


def test_kernels_are_ours_start_together_and_get_text_as_text(tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    source = notebook(tmp_path / "n.ipynb", "import sys\nopen('seen', 'a').write(repr((commit, sys.executable)))")
    values = ["0123456", "false", 'a"b\\\n']
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda n: kernel.execute(source, tmp_path / str(n) / "out.ipynb", {"commit": values[n]}), range(3))
        )
    assert [(tmp_path / str(n) / "seen").read_text() for n in range(3)] == [repr((v, sys.executable)) for v in values]


def test_notebooks_share_a_process_but_no_variable_or_folder_until_one_fails(tmp_path):
    note = "import os\nopen('seen', 'a').write(f'{os.getpid()} {\"left\" in globals()}\\n')"
    untidy = notebook(tmp_path / "untidy.ipynb", note, "left = 1\nos.chdir('..')")
    fatal = notebook(tmp_path / "fatal.ipynb", "import os\nos._exit(1)")
    executed = tmp_path / "run/out.ipynb"
    with kernel.Kernel() as shared:
        shared.execute(untidy, executed, {})
        shared.execute(untidy, executed, {})
        assert nbformat.read(executed, 4).cells[0].execution_count == 1
        with pytest.raises(Stopped, match="died"):
            shared.execute(fatal, executed, {})
        shared.execute(untidy, executed, {})
    pids, inherited = zip(*map(str.split, (tmp_path / "run/seen").read_text().splitlines()), strict=True)
    assert pids[0] == pids[1] != pids[2] and inherited == ("False",) * 3
    assert not any(psutil.pid_exists(int(pid)) for pid in pids)


def test_a_notebook_that_exits_early_has_not_succeeded(tmp_path):
    source = notebook(tmp_path / "n.ipynb", "import sys\nsys.exit(0)", "done = True")
    with pytest.raises(Stopped, match="before its last cell"):
        kernel.execute(source, tmp_path / "out.ipynb", {})
    with pytest.raises(InputError, match="no parameter comit"):
        kernel.execute(source, tmp_path / "out.ipynb", {"comit": "x"})


@pytest.mark.parametrize(
    ("given", "cause"),
    [(["-p", "modle", "x"], "unknown notebook parameter modle"), (["-p", "model", "0123"], "-r, not -p")],
)
def test_plain_papermill_stops_on_a_bad_parameter(tmp_path, given, cause):
    papermill = [sys.executable, "-m", "papermill", NOTEBOOKS / "01_questions.ipynb", tmp_path / "out.ipynb"]
    done = subprocess.run([*papermill, *given], capture_output=True, text=True)
    assert done.returncode != 0
    assert cause in done.stderr
    assert not (tmp_path / "runs").exists()
