"""Compares installed trees."""

import hashlib
import os


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def content_of(prefix):
    """By path: the mode and digest of a file, or the text of a link. The manifest holds times, and is left out."""
    return {str(path.relative_to(prefix)): os.readlink(path) if path.is_symlink() else
            (path.stat().st_mode, path.is_file() and digest(path))
            for path in prefix.rglob("*") if path != prefix / ".bld/manifest.json"}
