import re
from html.parser import HTMLParser

import numpy as np
import pytest

import rumorray
from rumorray.corpus.prefixes import checkpoints, prefixes, reposts_within
from rumorray.metrics.curves import HOURS, REPOSTS
from rumorray.runs.predictions import Predictions

MARKUP = '<img src=x onerror="alert(1)">'


class Page(HTMLParser):
    def __init__(self, run):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed((run.folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_a_runs_page_needs_no_other_file_and_has_every_part(idmo_run):
    page = Page(idmo_run)
    assert all(link.startswith("#") for link in page.links)
    assert page.tags.count("svg") == 8
    titles = ["reposts read", "hours elapsed", "early rate", "ROC", "Precision and recall"]
    for title in [*titles, "Calibration", "Confusion", "λ of idmo-sa", "Losses", "worst mistakes"]:
        assert title in page.text
    assert f"{idmo_run.metrics['test']['accuracy']:.3f}" in page.text


def test_the_audit_comes_first_and_users_text_stays_text(records, tmp_path):
    lone = [
        {"text": f"{MARKUP} {one['text']}", "label": "real" if at % 2 else f"谣{MARKUP}"}
        | {"author": {"id": at % 2}}
        for at, one in enumerate(records[:200])
    ]
    run = rumorray.train("svm", lone, tmp_path / "run", local=True)
    page = Page(run)
    assert "img" not in page.tags
    assert re.search(
        rf"(?s)One account wrote.*Figures.*worst mistakes.*{re.escape(MARKUP)} ", page.text
    )
    assert "No test cascade has reposts." in page.text


def test_the_curves_are_the_answers_on_cascades_cut_there(idmo_run, corpus):
    saved = Predictions.load(idmo_run.folder)
    tested = corpus.select(np.isin(corpus.read(["id"])["id"], saved.ids)).read().combine_chunks()

    def answers(cut):
        scored = idmo_run.scorer.predict(prefixes(tested, cut))
        return [idmo_run.classes.names.index(one["label"]) for one in scored]

    assert set(REPOSTS) <= set(checkpoints(1000))
    for point in (0, 3, 10):
        assert saved.curves.by_reposts[:, point].tolist() == answers(REPOSTS[point])
        assert saved.curves.by_hours[:, point].tolist() == answers(
            reposts_within(tested, 60 * HOURS[point])
        )
    early_rates, accuracies = saved.curves.against_early_rate(saved.outcomes)
    assert (np.diff(early_rates) >= 0).all()
    assert accuracies[-1] == pytest.approx(idmo_run.metrics["test"]["accuracy_final"], abs=0.05)
