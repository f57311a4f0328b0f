import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rumorray.corpus.public import PUBLIC
from rumorray.corpus.readers.files import unpacked

FILES = {
    "repo-abc/data/Constraint_Train.csv": "id,tweet,label\n1,one,fake\n",
    "repo-abc/data/english_test_with_labels.csv": "id,tweet,label\n1,two,real\n",
    "repo-abc/data/results.csv": "id,label\n1,fake\n",
}


class Handler(SimpleHTTPRequestHandler):
    def send_header(self, name, value):
        cut_short = name == "Content-Length" and self.path.endswith("?cut")
        super().send_header(name, str(int(value) + 10) if cut_short else value)

    def log_message(self, *_):
        pass


@pytest.fixture
def url(write, tmp_path, monkeypatch):
    """A local server, at which the catalogue's `constraint` now is."""
    folder = write(FILES)
    for kind in ("gztar", "zip"):
        shutil.make_archive(tmp_path / "served/abc", kind, folder)
    shutil.make_archive(
        tmp_path / "served/smaller", "zip", write(dict([*FILES.items()][:1]), "less")
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(Handler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, unpacked(folder) as files:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address, public = f"http://127.0.0.1:{server.server_port}", PUBLIC["constraint"]
        checksum = public.checksum_of(public.data_among(files))
        local = replace(public, url=f"{address}/abc.tar.gz", checksum=checksum)
        monkeypatch.setitem(PUBLIC, "constraint", local)
        yield address
        server.shutdown()


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_corpus_is_fetched_checked_and_imported_with_its_terms(cli, url, tmp_path, mirrored):
    mirror = ["--from", f"{url}/abc.zip"] * mirrored
    status, out, err = cli("data", "get", "constraint", "--out", tmp_path / "corpus", *mirror)
    assert status == 0
    assert "MIT licence" in err
    assert "100%" in err
    assert "2 rows read: 2 kept" in out


@pytest.mark.parametrize(
    ("path", "reason"),
    [("smaller.zip", "checksum"), ("absent.zip", "404"), ("abc.zip?cut", "10 bytes early")],
)
def test_anything_but_the_published_corpus_leaves_nothing(cli, url, tmp_path, path, reason):
    out = tmp_path / "corpus"
    status, _, err = cli("data", "get", "constraint", "--out", out, "--from", f"{url}/{path}")
    assert (status, reason in err, out.exists()) == (2, True, False)


def test_the_corpora_are_listed_with_their_sources(cli):
    assert "github.com/thunlp/Chinese_Rumor_Dataset/archive/c1178d8" in cli("data", "get")[1]
    assert "pickles" in cli("data", "get", "weibo21")[2]
    assert "There are ced," in cli("data", "get", "other")[2]


def test_a_checksum_of_keys_follows_their_values_and_nothing_else(write):
    def checksum(**post):
        with unpacked(write({"dataset/real_news/a.json": post})) as files:
            return PUBLIC["checked"].checksum_of(files)

    assert (
        checksum(id="a", text="x")
        == checksum(text="x", id="a", more=1)
        != checksum(id="a", text="y")
    )
