"""A backup is restored whole, or refused with nothing left behind."""

import hashlib
import json
import tempfile
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from core.store.backups.layout import MANIFEST, table_entry
from core.upload import Upload
from services.backups import back_up, restore
from services.roles import Role
from services.uploads import add_studies
from tests.fuzz.dicom_files import as_file, ct_slice
from tests.fuzz.harness import read_or_refused, tries
from tests.fuzz.mutations import spoilt_bytes, spoilt_json, spoilt_members, unzipped, zipped
from tests.panels import account


def test_backups(tmp_path, monkeypatch, on_sqlite):
    add_studies(account(Role.ADMIN), [Upload("slice", as_file(ct_slice(0)))])
    back_up(whole := tmp_path / "whole.zip")
    members = unzipped(whole.read_bytes())
    manifest = json.loads(members[MANIFEST])
    (pixels,) = manifest["files"]

    def with_manifest(changed, **others):
        return zipped(members | others | {MANIFEST: json.dumps(changed).encode()})

    def with_row(table, row):
        """With its digest mended, so that the row itself is read."""
        line = json.dumps(row).encode()
        tables = manifest["tables"] | {table: hashlib.sha256(line).hexdigest()}
        return with_manifest(manifest | {"tables": tables}, **{table_entry(table): line})

    def with_file(name):
        files = manifest["files"] | {name: hashlib.sha256(b"").hexdigest()}
        return with_manifest(manifest | {"files": files}, **{f"files/{name}": b""})

    rows = {
        table: json.loads(members[table_entry(table)].splitlines()[0])
        for table in ("users", "studies", "secrets")
    }

    @tries(16)
    @given(
        spoilt_bytes(zipped(members))
        | spoilt_members(members).map(zipped)
        | spoilt_json(manifest).map(with_manifest)
        | st.one_of(st.builds(with_row, st.just(t), spoilt_json(row)) for t, row in rows.items())
    )
    @example(with_row("users", []))
    @example(with_row("users", rows["users"] | {"created_at": 1}))
    @example(with_row("users", rows["users"] | {"name": []}))
    @example(with_row("users", rows["users"] | {"id": 2**64}))
    @example(with_row("studies", rows["studies"] | {"shared": 0.5}))
    @example(with_manifest(manifest | {"revision": ""}))
    @example(with_file(f"{pixels}/below"))
    @example(with_file(f"studies/{'x' * 300}"))
    @example(zipped(members).replace(b"\x14\0\0\0\x08\0", b"\x14\0\0\0\x0c\0"))
    def check(data):
        with tempfile.TemporaryDirectory() as folder, read_or_refused():
            monkeypatch.setenv("CHESTRANK_HOME", str(home := Path(folder, "home")))
            (file := Path(folder, "backup.zip")).write_bytes(data)
            try:
                restore(file)
            except Exception:
                assert not [*home.glob("*.sqlite"), *home.glob("studies/*")]
                raise
            assert (home / "chestrank.sqlite").exists()

    check()
