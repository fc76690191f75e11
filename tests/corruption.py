"""Corrupt files as a failing disk would."""

import os

from tabstudy.core import filesystem


def flip_bit(path):
    """Flip one bit of a file, and keep its size, mode and mtime."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.chmod(0o644)
    path.write_bytes(content)
    path.chmod(status.st_mode)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def get_cache_entry(repo, path):
    """Return the object in DVC's cache that has the content of `path`."""
    md5 = filesystem.compute_checksum(repo.root / path, "md5")
    return repo.root / ".dvc/cache/files/md5" / md5[:2] / md5[2:]
