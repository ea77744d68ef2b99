"""The notebooks as a researcher runs them: which run they work on, and what they leave alone."""

import json
import shutil

import nbformat
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter

from wikibench_lib import load_run
from wikibench_lib.running import display, kernel, pipeline
from wikibench_lib.running.by_hand import follow, start
from wikibench_lib.running.examples import example_cells
from wikibench_lib.running.parameters import declared_parameters
from wikibench_lib.util import locations
from wikibench_lib.util.errors import InputError


def test_a_changed_study_gets_its_own_run_and_the_later_notebooks_follow_it(shop):
    study = str(shop.study_file())
    first = start(study)
    planned = (first.path / "manifest.json").read_bytes()
    assert (first.path.name, follow().path) == ("study", first.path)

    by_setting = start(study, settings={"reader.max_answer_words": 50, "conditions": ["wiki"]})
    assert (follow().study.reader.max_answer_words, follow().study.conditions) == (50, ["wiki"])
    assert start(study, settings="reader.max_answer_words=50 conditions=wiki budget=3").path == by_setting.path

    edited = start(str(shop.study_file(seed=1)))
    assert len({first.path, by_setting.path, edited.path}) == 3
    assert follow().path == edited.path
    assert follow(str(first.path)).path == first.path
    assert (first.path / "manifest.json").read_bytes() == planned


def test_a_named_run_is_taken_up_as_it_is_and_never_replaced(shop, monkeypatch):
    monkeypatch.setenv("HOME", str(shop.folder))
    planned = shop.run().run.manifest
    assert start(run_dir="~/run").manifest == planned
    with pytest.raises(InputError, match="holds a run with another `seed`"):
        start(run_dir="~/run", settings={"seed": 1})
    assert load_run(shop.out).run.manifest == planned
    assert start(run_dir="~/run", settings={"budget": 2}).study.budget == 2


def test_a_parameter_saved_in_a_notebook_does_not_reach_a_command(shop, tmp_path, monkeypatch):
    notebooks = shutil.copytree(locations.NOTEBOOKS, tmp_path / "notebooks")
    saved = nbformat.read(notebooks / "01_questions.ipynb", 4)
    saved.cells[1].source = 'study = "gone.yaml"\nmodel = "x/y"\nsettings = "seed=1"\nrun_dir = "a=b"'
    nbformat.write(saved, notebooks / "01_questions.ipynb")
    assert declared_parameters(notebooks / "01_questions.ipynb") == {"study", "model", "settings", "run_dir"}

    class Given(Exception):
        pass

    def execute(self, notebook, executed, parameters):
        raise Given(parameters)

    monkeypatch.setattr(pipeline, "NOTEBOOKS", notebooks)
    monkeypatch.setattr(kernel.Kernel, "execute", execute)
    with pytest.raises(Given) as given:
        pipeline.run_notebooks(shop.run().run.study, shop.out)
    assert given.value.args[0] == {"study": "", "model": "", "settings": {}, "run_dir": str(shop.out)}


def test_the_manuals_paths_work_from_the_notebooks_folder(shop, monkeypatch):
    shop.run()
    (shop.folder / "notebooks").mkdir()
    monkeypatch.setattr(locations, "HOME", shop.folder)
    monkeypatch.setattr(locations, "NOTEBOOKS", shop.folder / "notebooks")
    monkeypatch.chdir(shop.folder / "notebooks")
    assert load_run("run").run.path == shop.out


def test_the_example_is_one_question_under_each_condition_of_a_real_wiki(shop):
    cells = example_cells(shop.run(controls=True).run, question_id="ledger")
    arms = [(cell.question.id, cell.condition, cell.wiki and cell.wiki["name"]) for cell in cells]
    assert arms == [("ledger", "wiki", "wiki"), ("ledger", "both", "wiki"), ("ledger", "source", None)]


def rendered(shown):
    return DisplayFormatter().format(shown)[0]["text/html"]


def test_what_is_shown_is_rendered_stays_text_and_is_no_empty_table():
    markup = "<img src=x>"
    for shown in (display.texts({markup: markup}), display.table(pd.DataFrame({markup: [markup]}))):
        assert (markup in rendered(shown), rendered(shown).count("&lt;img src=x&gt;")) == (False, 2)
    assert "<p>Nothing was dropped.</p>" in rendered(display.table(pd.DataFrame(columns=["a"]), "Nothing was dropped."))


@pytest.mark.parametrize("name", ["run", 'my "rün"'])
def test_an_executed_notebook_keeps_no_path(tmp_path, name):
    run = tmp_path / name
    executed = run / "notebooks/01.ipynb"
    executed.parent.mkdir(parents=True)
    cell = nbformat.v4.new_code_cell(f"run_dir = {json.dumps(str(run))}")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata={"output": f"\x1b[32m{executed}"}), executed)
    kernel.remove_paths(executed, run)
    cleaned = nbformat.read(executed, 4)
    assert (cleaned.cells[0].source, cleaned.metadata.output) == ('run_dir = ".."', "\x1b[32m../notebooks/01.ipynb")
