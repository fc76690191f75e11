"""Download a publisher's zip, with retries, a checksum and a progress bar."""

import hashlib
import sys
import zipfile
from pathlib import Path
from typing import Any

import pooch
import requests

from tabstudy.core import limits
from tabstudy.core.dataset import Download
from tabstudy.core.errors import DataError

_MAX_RETRIES = 3
_TIMEOUT_SECONDS = 30


def download_archive(source: Download, directory: Path) -> Path:
    """Download and verify the zip of `source`, and return its path in the cache `directory`."""
    file_name = hashlib.sha256(source.url.encode()).hexdigest()[:16] + ".zip"
    downloader = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(),
        timeout=_TIMEOUT_SECONDS,
        hooks={"response": _check_content_length},
    )

    def download_zip(url: str, path: str, registry: pooch.Pooch) -> None:
        downloader(url, path, registry)
        if not zipfile.is_zipfile(path):
            prefix = Path(path).read_bytes()[:60]
            raise ValueError(f"the response is not a zip, and may be a login page: {prefix!r}.")

    registry = pooch.create(
        directory,
        base_url="",
        registry={file_name: source.sha256},
        urls={file_name: source.url},
        retry_if_failed=_MAX_RETRIES,
    )
    try:
        return Path(registry.fetch(file_name, downloader=download_zip))
    except (requests.RequestException, ValueError) as error:
        raise DataError(
            f"Cannot download {source.url}: {error}\nDownload it in a browser, and pass the file "
            "to `tabstudy import`."
        ) from None


def _check_content_length(response: requests.Response, **_: Any) -> None:
    size_bytes = int(response.headers.get("content-length", 0))
    limits.check_limit(limits.MAX_FILE_BYTES, size_bytes, "the download, in bytes")
