"""Packs, the leaderboard and recorded runs."""

import gzip
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import shop as fixture
from tests.conftest import means
from tests.scripted import call, honest, say
from wikibench_lib import load_run
from wikibench_lib.analysis.leaderboard import leaderboard
from wikibench_lib.analysis.summary import Analysis
from wikibench_lib.running import prompts
from wikibench_lib.running.packs.offsets import GAP, Document, replace_text, restore_text
from wikibench_lib.running.packs.packing import pack_run
from wikibench_lib.running.packs.unpacking import unpack
from wikibench_lib.running.planning import open_run
from wikibench_lib.runs.study_file import load_study
from wikibench_lib.util.errors import InputError

LINES = st.lists(st.text("ab #:1›[].é", max_size=12), max_size=6).map("\n".join)


def opened(file):
    return json.loads(gzip.decompress(file.read_bytes()))


def rewrite(file, pack):
    file.write_bytes(gzip.compress(json.dumps(pack).encode()))


@pytest.fixture
def pack(shop, server):
    """A scripted run whose reader reads more than it says."""

    def script(request):
        if request.purpose != "read" or not request.tools:
            return honest(request)
        name = request.block("question").split()[3]
        if request.turn:
            return say("\n".join(fixture.lines(name)))
        return call(
            ("read", {"path": f"shop/{name}.py"}), ("read", {"path": f"{name}.md"}), ("search", {"pattern": "e"})
        )

    server.script = script
    run = shop.run(model="openai/m", controls=["falsified", "readme"]).run
    pack_run(run, shop.folder / "run.json.gz")
    return shop.folder / "run.json.gz"


@given(LINES, LINES, LINES)
def test_any_text_comes_back_from_its_offsets(source, page, other):
    documents = [Document({"a": source}), Document({"b": page})]
    text = "\n".join(f"{number}: {line}" for number, line in enumerate(f"{page}\n{other}\n{source}".split("\n")))
    assert restore_text(replace_text(text, documents), documents) == text


@pytest.mark.parametrize("place", ["source/my shop/tax.py:12: ", "my shop/tax.py:12: ", "x.py:12: [...] ", "2: ", ""])
def test_a_quoted_line_is_left_out_whatever_is_quoted_of_its_place(place):
    documents = [Document({"my shop/tax.py": "if hour > 17: rate = NIGHT_RATE\n"})]
    quote = place + "if hour > 17: rate = NIGHT_RATE"
    packed = replace_text(quote, documents)
    assert packed["frame"] == place + GAP and restore_text(packed, documents) == quote


def test_a_pack_unpacks_to_the_same_answers_and_holds_no_text_that_was_only_read(shop, pack, command):
    assert command("analyse", shop.out).code == 0
    assert command("unpack", pack, "--out", shop.folder / "again").code == 0
    for table in ("answers.csv", "tables/facts.csv", "tables/spending.csv"):
        assert (shop.folder / "again" / table).read_bytes() == (shop.out / table).read_bytes()
    stored = json.dumps(opened(pack))
    assert not any(text in stored for text in [*fixture.MODULES.values(), "return check_billing", str(shop.folder)])


def test_a_lexical_run_packs_too(shop):
    before = shop.run(controls=True, questions={})
    pack_run(before.run, shop.folder / "pack")
    after = unpack(shop.folder / "pack", shop.folder / "again")
    assert after.manifest["unpacked"]["problems"] == []
    assert load_run(after.path).answers.equals(before.answers)


def test_scores_open_with_no_source_and_a_changed_verdict_changes_one(shop, pack):
    expected = means(load_run(shop.out))
    shutil.rmtree(shop.repo)
    shutil.rmtree(shop.wiki)
    assert means(load_run(pack)) == expected
    changed = opened(pack)
    answer = next(one for one in changed["answers"] if one["answer"]["condition"] == "source")
    answer["verdicts"][0]["facts"][0]["grounded"] = False
    rewrite(pack, changed)
    assert means(load_run(pack))["source"] == pytest.approx(expected["source"] - 1 / 18)


def test_no_figure_is_drawn_from_filler(shop, pack):
    whole = Analysis(load_run(shop.out).run).figures
    opened_alone = Analysis(load_run(pack).run).figures
    assert set(whole) - set(opened_alone) == {"facts_vs_tokens"}
    assert all(figure.table.equals(whole[name].table) for name, figure in opened_alone.items())


def test_a_wiki_that_has_changed_is_named_and_its_run_takes_no_new_work(shop, pack, command):
    kept = shutil.copytree(shop.wiki, shop.folder / "kept")
    (shop.wiki / "billing.md").write_text("# Rewritten")
    done = command("unpack", pack, "--out", shop.folder / "again", "--json")
    assert done.code == 3 and "hash of the wiki wiki of shop" in done.json["problems"][0]
    assert "not unpacked whole" in command("recheck", shop.folder / "again", "--judge", "lexical").err
    assert unpack(pack, shop.folder / "again", wikis=[str(kept)]).manifest["unpacked"]["problems"] == []


def test_a_pack_can_start_no_program_and_write_nowhere_else(shop, pack):
    hostile = opened(pack)
    hostile["manifest"]["study"]["agents"] = {"claude": {"command": ["touch", "x"]}}
    hostile["manifest"]["study"]["wikis"][0] |= {"harness": "command", "command": ["touch", "x"]}
    rewrite(pack, hostile)
    study = unpack(pack, shop.folder / "again").study
    assert (study.agents, study.wikis[0].command) == ({}, [])
    hostile["repos"]["shop"]["generations"][0]["folder"] = "wikis/../../outside"
    rewrite(pack, hostile)
    with pytest.raises(InputError, match="damaged"):
        unpack(pack, shop.folder / "third")
    assert not (shop.folder / "outside").exists()
    with pytest.raises(InputError, match="holds other files"):
        unpack(pack, shop.out)


def test_the_leaderboard_ranks_wikis_of_known_quality_and_refuses_another_judge(shop, server, command):
    runs = []
    for name, facts in {"middling": 2, "poor": 0, "good": 3}.items():
        pages = {f"{module}.md": "\n".join([module, *fixture.lines(module)[:facts]]) for module in fixture.MODULES}
        wikis = [{"name": "wiki", "path": str(fixture.write(shop.folder / f"{name}-wiki", pages))}]
        runs.append(shop.run(shop.folder / name, model="openai/m", wikis=wikis, conditions=["wiki"]).run)
    pack_run(runs[2], shop.folder / "good.json.gz")
    given_runs = [runs[0].path, runs[1].path, shop.folder / "good.json.gz"]
    board = command("leaderboard", *given_runs, "--out", shop.folder / "board", "--json").json
    ranked = [(entry["rank"], entry["name"], round(entry["score"], 2)) for entry in board["entries"]]
    assert ranked == [(1, "good", 1), (2, "middling", 0.67), (3, "poor", 0)]
    assert "poor" not in board["entries"][0]["tied_with"] and board["warnings"] == []
    assert (shop.folder / "board/leaderboard.png").is_file()

    other = shop.run(shop.folder / "fourth", model="openai/m", judge="openai/n", conditions=["wiki"]).run
    refused = command("leaderboard", *given_runs, other.path, "--out", shop.folder / "board")
    assert refused.code == 2 and "cannot mix judges: middling has openai/m, and fourth has openai/n" in refused.err

    ledger = runs[0].calls.path
    ledger.write_text(ledger.read_text().replace('"served_by":"m"', '"served_by":"m-2027"'))
    (warning,) = leaderboard({run.path.name: load_run(run.path) for run in runs})["warnings"]
    assert "behind openai/m has changed" in warning and "m-2027 in middling" in warning


def test_a_recording_stands_in_only_for_the_study_that_it_records(shop, server, pack):
    (shop.folder / "plain.yaml").write_text(json.dumps(shop.raw()))
    recording = {"pack": pack.name, "by": "a script", "otherwise": str(shop.folder / "plain.yaml")}
    file = shop.study_file(recording=recording)
    server.requests.clear()
    with open_run(load_study(file, concurrency=3), shop.folder / "shown") as run:
        shown = load_run(run.path)
    assert means(shown) == means(load_run(shop.out)) and not server.requests
    assert set(shown.answers.method) == {f"recorded run of {run.manifest['created'][:10]} by a script"}
    for changed in (
        load_study(file, ["seed=1"]),
        load_study(file, model="lexical"),
        load_study(file, model="openai/m"),
    ):
        assert (changed.recording, changed.name) == (None, "study")


def test_a_recording_whose_source_is_out_of_reach_points_to_unpack(shop, pack, command):
    file = shop.study_file(recording={"pack": pack.name, "by": "a script"})
    shutil.rmtree(shop.repo)
    done = command("report", file, "--out", shop.folder / "shown")
    assert done.code == 2 and f"wikibench unpack {pack} --out DIR" in done.err and "Give --repo" in done.err


def test_a_recording_that_names_no_other_study_gives_way_to_its_own(shop):
    file = shop.study_file(recording={"pack": "run.json.gz", "by": "a script"})
    changed = load_study(file, ["seed=1"])
    assert (changed.recording, changed.seed, changed.repos) == (None, 1, load_study(file).repos)


def test_prompts_change_only_with_their_version():
    """If this fails, scores made before and after cannot be compared: raise that role's version, on purpose."""
    known = {
        "questions": (2, "70a008c3c8928e3dda2c96b0"),
        "reader": (2, "8234ae70f061cd212e595c44"),
        "judge": (2, "e6e446d3339a476a8d246543"),
    }
    assert {role: (prompts.VERSIONS[role], found) for role, found in prompts.hashes().items()} == known
