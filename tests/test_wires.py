"""Every role over the providers' own protocols."""

import json

import pytest

from tests import wires
from tests.conftest import PRICE, means
from tests.scripted import say


@pytest.fixture(params=[wires.Responses, wires.Anthropic, wires.Gemini], ids=lambda wire: wire.__name__)
def native(request, monkeypatch):
    running = wires.WireServer(request.param)
    for name, value in running.env.items():
        monkeypatch.setenv(name, value)
    yield running
    running.close()


def test_a_whole_study_scores_the_same_and_every_token_is_billed_once(shop, native):
    name = native.wire.model
    keys = {"questions": {"per_area": 0}, "wikis": [{"harness": "deepagents"}], "conditions": ["wiki", "source"]}
    results = shop.run(model=name, writer=name, prices={name: PRICE}, **keys)
    calls = results.calls[results.calls.cost.notna()]
    assert (set(results.answers.status), set(calls.status), len(calls)) == ({"ok"}, {"ok"}, len(native.bodies))
    # A search for the module finds two of a rubric's three lines, and the writer's pages hold two modules of six.
    assert means(results) == pytest.approx({"wiki": 2 / 3 * 2 / 6, "source": 2 / 3})
    assert list(calls.cost) == pytest.approx([(200 * 2 + 800 * 0.5 + 100 * 10) / 1e6] * len(calls))
    marks = {json.dumps(body).count('"cache_control"') for body in native.bodies}
    assert marks == ({1, 2} if native.wire is wires.Anthropic else {0})


@pytest.mark.parametrize("text", ["It wor", ""], ids=["in-the-answer", "in-the-reasoning"])
def test_a_reply_that_is_cut_off_is_a_billed_failure_and_not_a_low_score(shop, native, text):
    native.script = lambda _: say(text, "length")
    results = shop.run(reader=native.wire.model, conditions=["source"], retry={"reasks": 0})
    assert (set(results.answers.status), set(results.answers.stop_reason)) == ({"reader_failed"}, {"cut_off"})
    assert results.calls.output_tokens.sum() == 100 * len(native.bodies)
