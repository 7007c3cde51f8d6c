import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from dgps.datasets.paper import PaperFile, locate, read_as_published
from simulation_infrastructure import InputError

CONTENT = b"1.5,red,?,a\n2.5, blue 4,b\n\n3.5,red,5,a\n"
ENTRY = PaperFile(
    "Tiny", "tiny.data", "data/tiny.data", "last", hashlib.sha256(CONTENT).hexdigest()
)


@pytest.fixture
def server(monkeypatch, tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", len(CONTENT))
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            """Keep the test's output clean."""

    with HTTPServer(("127.0.0.1", 0), Handler) as mirror:
        mirror.requests, mirror.body = [], CONTENT
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("IMBSIM_PAPER_MIRROR", f"http://127.0.0.1:{mirror.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield mirror
        mirror.shutdown()


def test_downloads_once_and_again_if_the_cache_is_damaged(server, tmp_path):
    path = locate(ENTRY, None, print)
    assert path == tmp_path / "imbsim" / "1a0b561e6418" / ENTRY.file
    assert locate(ENTRY, None, print).read_bytes() == CONTENT
    assert server.requests == ["/data/tiny.data"]
    path.write_bytes(CONTENT[:5])
    assert locate(ENTRY, None, print).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("body", "cause"), [(CONTENT[:9], "IncompleteRead"), (CONTENT[::-1], "SHA256")]
)
def test_a_bad_download_is_named_and_not_kept(server, tmp_path, body, cause):
    server.body = body
    with pytest.raises(InputError, match=f"{cause}.*data="):
        locate(ENTRY, None, print)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_download_speaks_only_through_inform(server, caplog, monkeypatch):
    monkeypatch.setattr(pooch.get_logger(), "handlers", [caplog.handler])
    said = []
    for _ in range(2):
        path = locate(ENTRY, None, said.append)
    assert said == [f"downloading tiny.data to {path.parent}"]
    assert not caplog.records


def test_a_mirror_serves_the_files_of_other_repositories_too(server):
    elsewhere = ENTRY._replace(repository="someone/copy/0123abc")
    assert locate(elsewhere, None, print).read_bytes() == CONTENT
    assert server.requests == ["/data/tiny.data"]


def test_no_connection(server, monkeypatch, cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("IMBSIM_PAPER_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        status, out, err = cli("run", "paper")
    assert (status, out) == (2, "")
    assert "could not download" in err
    assert "--data" in err


def test_a_given_folder_is_checked_too(tmp_path):
    with pytest.raises(InputError, match=r"has no tiny\.data"):
        locate(ENTRY, tmp_path, print)
    (tmp_path / ENTRY.file).write_bytes(CONTENT + b"4,red,6,b\n")
    with pytest.raises(InputError, match="not the paper's file"):
        locate(ENTRY, tmp_path, print)
    (tmp_path / ENTRY.file).write_bytes(CONTENT.replace(b"\n", b"\r\n"))
    assert locate(ENTRY, tmp_path, print).name == ENTRY.file


def test_files_are_read_as_the_authors_read_them(server):
    dataset = read_as_published(str(locate(ENTRY, None, print)), "Tiny", "last")
    assert dataset.features.tolist() == [[1.5, 0, 0], [2.5, 1, 4], [3.5, 0, 5]]
    assert dataset.y.tolist() == [0, 1, 0]
