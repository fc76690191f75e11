"""Downloads, against a server on loopback."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import TabstudyError
from tabstudy.io import extraction, sources

CSV_BYTES = b"a,y\n1,2\n3,4\n"


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ZIP_BYTES = build_zip({"../directory/train.csv": CSV_BYTES, "test.csv": b"a\n5\n"})
RESPONSES = {
    "zip": (200, {}, ZIP_BYTES),
    "redirect": (302, {"Location": "/elsewhere"}, b""),
    "502": (502, {}, b"Bad gateway"),
    "truncated": (200, {"Content-Length": len(ZIP_BYTES)}, ZIP_BYTES[:50]),
    "login": (200, {}, b"<html>Sign in</html>"),
    "oversized": (200, {"Content-Length": 2**40}, b""),
}


def build_dataset(**settings):
    columns = {"a": "number", "y": "number"}
    return Dataset.model_validate(
        {"source": "local", "files": {"train": "train.csv"}, "columns": columns} | settings
    )


@pytest.fixture
def fetch_file(tmp_path, monkeypatch):
    """Fetch from a server that sends the named responses in order, and then repeats the last."""
    response_queue = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = RESPONSES[
                response_queue.pop(0) if len(response_queue) > 1 else response_queue[0]
            ]
            self.send_response(status)
            for key, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(key, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def fetch_with_responses(response_names, download=None, **settings):
        response_queue[:] = response_names
        url = {"url": f"http://127.0.0.1:{server.server_port}/data?version=1"}
        sources.fetch_raw_files(
            Path(),
            "t",
            build_dataset(source="download", download=url | (download or {}), **settings),
            tmp_path,
        )
        return (tmp_path / "train.csv").read_bytes()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield fetch_with_responses
        server.shutdown()


@pytest.mark.parametrize("first_response", ["redirect", "502", "truncated"])
def test_download_recovers(fetch_file, first_response):
    assert (
        fetch_file(
            [first_response, "zip"], {"sha256": hashlib.sha256(ZIP_BYTES).hexdigest(), "rows": 2}
        )
        == CSV_BYTES
    )


@pytest.mark.parametrize(
    ("response_name", "settings", "message"),
    [
        ("502", {}, "502"),
        ("truncated", {}, "IncompleteRead"),
        ("login", {}, "login page"),
        ("oversized", {}, "over the limit"),
        ("zip", {"download": {"sha256": "0" * 64}}, "does not match"),
        ("zip", {"download": {"rows": 3}}, "2 rows, not the published 3"),
        ("zip", {"sha256": {"train.csv": "0" * 64}}, "was published"),
    ],
)
def test_bad_download_is_rejected(fetch_file, tmp_path, response_name, settings, message):
    with pytest.raises(TabstudyError, match=message):
        fetch_file([response_name], **settings)
    assert list(tmp_path.glob("data/downloads/t/*")) == []


def test_zip_extracts_only_expected_file(tmp_path):
    (tmp_path / "archive.zip").write_bytes(ZIP_BYTES)
    (tmp_path / "out").mkdir()
    extraction.extract_dataset_files([tmp_path / "archive.zip"], build_dataset(), tmp_path / "out")
    assert {file.name for file in tmp_path.rglob("*")} == {"archive.zip", "out", "train.csv"}
    assert (tmp_path / "out/train.csv").read_bytes() == CSV_BYTES


def test_unknown_sample_is_rejected(tmp_path):
    with pytest.raises(TabstudyError, match='unknown sample "credt".*"credit"'):
        sources.fetch_raw_files(
            tmp_path, "t", build_dataset(source="sample", sample="credt"), tmp_path
        )


def test_one_file_cannot_fill_two_roles(tmp_path):
    (tmp_path / "adult.csv").write_bytes(CSV_BYTES)
    with pytest.raises(TabstudyError, match="is the test file"):
        extraction.extract_dataset_files(
            [tmp_path / "adult.csv"], build_dataset(files={"train": "a", "test": "b"}), tmp_path
        )
