"""Compares installed trees."""

import hashlib
import json
import os
import re


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def content_of(prefix):
    """By path: the mode and digest of a file, or the text of a link. The manifest holds times, and is left out."""
    return {str(path.relative_to(prefix)): os.readlink(path) if path.is_symlink() else
            (path.stat().st_mode, path.is_file() and digest(path))
            for path in prefix.rglob("*") if path != prefix / ".bld/manifest.json"}


def masked(data):
    return re.sub(rb"[0-9a-f]{32}", b"<hash>", data)


def built_files(prefix):
    """What the builds of its levels have made, by level and path, with the hashes masked."""
    manifest = json.loads((prefix / ".bld/manifest.json").read_text())
    files = {}
    for number, variant in enumerate(manifest["variants"]):
        for file in variant["files"]:
            path = prefix / (f"variants/{variant['level']}" if number else "") / file["path"]
            if not number and file["path"] in manifest["launchers"]:
                top, *rest = file["path"].split("/")
                path = prefix.joinpath(f".{top}.baseline", *rest)
            content = path.read_bytes() if "sha256" in file else file.get("target", "").encode()
            files[variant["level"], masked(file["path"].encode())] = file.get("mode"), masked(content)
    return files


def differences(first, second):
    """Between two results of built_files(). In machine code, a hash may also lie in pieces, where no mask finds it."""
    def is_piece(a, b):
        return a == b or {a, b} <= set(b"0123456789abcdef")

    def agree(a, b):
        is_code = a[0] == b[0] and a[1].startswith(b"\177ELF") and len(a[1]) == len(b[1])
        return a == b or (is_code and all(map(is_piece, a[1], b[1])))

    return [name for name in first.keys() | second.keys()
            if name not in first or name not in second or not agree(first[name], second[name])]
