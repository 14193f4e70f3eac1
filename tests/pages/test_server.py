"""The local server and its guards, as the labelling page uses them."""

import io
import mimetypes
import re
import stat
import subprocess
import sys
from queue import Queue
from urllib.parse import urljoin, urlsplit

import httpx
from numpy.testing import assert_allclose
from PIL import Image

from facepin import Scheme
from facepin.datasets import read
from facepin.media.images import save


def client(address):
    return httpx.Client(base_url=f"{address}api/", trust_env=False, timeout=60)


def test_only_the_whole_address_admits_and_it_outlasts_a_restart(tmp_path, photos, serve):
    address = serve().address
    token = urlsplit(address).path
    with client(address) as web:
        assert web.get(address).status_code == 200
        for path in ("/", "/api/about", "/main.js", token[:-2] + "/", "/%C3%A9/api/about"):
            answer = web.get(urljoin(address, path))
            assert (answer.status_code, token[1:-1] in answer.text) == (403, False)
    assert urlsplit(serve().address).path == token
    assert urlsplit(serve(labels=photos / "other.jsonl").address).path != token
    assert stat.S_IMODE((tmp_path / "state/facepin/page-key").stat().st_mode) == 0o600


def test_the_browser_is_started_on_an_address_that_works_once(serve, monkeypatch):
    opened, server = Queue(), serve()
    monkeypatch.setattr("webbrowser.open", opened.put)
    server.open_browser()
    ticket = opened.get()
    assert ticket != server.address
    with client(server.address) as web:
        assert web.get(ticket, follow_redirects=True).url == server.address
        assert web.get(ticket).status_code == 403


def test_scripts_are_scripts_whatever_the_system_calls_them(serve, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    address = serve().address
    with client(address) as web:
        for name in ("main.js", "shared/api.js"):
            assert web.get(address + name).headers["content-type"].startswith("text/javascript")


def test_a_refused_edit_leaves_the_file_alone(photos, serve):
    with client(serve(scheme=Scheme.from_dict(["brow", "chin"])).address) as web:
        key = web.post("list", json={}).json()["rows"][0]["id"]
        version = web.get(f"photos/{key}").json()["version"]
        for faces in (
            "null",
            "[3]",
            "[{}]",
            '[{"landmarks": [[1, 2]]}]',
            '[{"box": [9, 9, 0, 0]}]',
            '[{"box": [9, 9, 9, 20]}]',
            '[{"box": [-50, 9, -10, 20]}]',
            '[{"box": [1, 1, 9, 9], "score": 1e999}]',
            f'[{{"box": [1, 1, 9, 9], "score": {10**400}}}]',
        ):
            body = f'{{"version": "{version}", "faces": {faces}}}'
            headers = {"content-type": "application/json"}
            assert web.put(f"photos/{key}", content=body, headers=headers).status_code in (400, 422)
    assert not list(photos.glob("labels*"))


def test_only_photos_under_the_folder_are_served(photos, serve, start):
    outside = photos.parent / "private.png"
    outside.write_bytes((photos / "a.png").read_bytes())
    (photos / "link.png").symlink_to(outside)
    assert len(start(follow_links=True).folder.photos) == 5
    with client(serve().address) as web:
        rows = {row["name"]: row["id"] for row in web.post("list", json={}).json()["rows"]}
        assert sorted(rows) == ["a.png", "b.png", "c.png", "d.png"]
        assert web.get(f"photos/{rows['a.png']}/image").status_code == 200
        (photos / "a.png").unlink()
        (photos / "a.png").symlink_to(outside)
        assert web.get(f"photos/{rows['a.png']}/image").status_code == 422
        for path in ("photos/..%2Fprivate.png/image", "photos/b.png/image", "..%2F..%2Fserver.py"):
            assert web.get(path).status_code == 404


def test_other_hosts_and_origins_are_refused(serve):
    with client(serve().address) as web:
        assert web.get("about").headers["Content-Security-Policy"].startswith("default-src 'self'")
        for headers in (
            {"Host": "example.invalid"},
            {"Host": "localhost.example.invalid"},
            {"Origin": "http://example.invalid"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            assert web.get("about", headers=headers).status_code == 403
        assert web.post("list", content="{}").status_code == 415


def test_a_turned_photo_is_served_upright(photos, serve):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(photos / "turned.jpg", exif=exif)
    with client(serve().address) as web:
        key = web.post("list", json={"query": "TURN"}).json()["rows"][0]["id"]
        assert Image.open(io.BytesIO(web.get(f"photos/{key}/image").content)).size == (20, 40)
        assert web.get(f"photos/{key}").json()["width"] == 20


def test_an_edit_survives_kill_9(tmp_path, portrait):
    save(tmp_path / "a.jpg", portrait)
    command = [sys.executable, "-m", "facepin", "label", tmp_path, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with client(re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]) as web:
                key = web.post("list", json={}).json()["rows"][0]["id"]
                photo = web.get(f"photos/{key}").json()
                photo["faces"][0]["landmarks"][30] = [260.1, 200.3]
                web.put(f"photos/{key}", json=photo).raise_for_status()
        finally:
            process.kill()
    labels = read(tmp_path)
    face = labels.images[0].faces[0]
    assert_allclose(face.landmarks[30], [260.1, 200.3])
    assert (face.model_labelled, labels.scheme.name) == (True, "ibug68")
