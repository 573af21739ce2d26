"""A Hugging Face Hub for datasets on the loopback address, which the real `huggingface_hub` client talks to.

    with Hub() as hub, hub.connected(tmp_path / "hf"):    # or the `hub` fixture of this plugin
        commit = hub.commit("lab/meows", folder_or_files)  # as if someone had pushed them
        open_release("lab/meows")                          # in this process
        run_module("evals.run", ...)                       # and in its children, which inherit the variables

`hub.env(folder)` gives a child process another Hugging Face home, and so an empty cache.
PYTEST_DONT_REWRITE, as it may be imported before it is loaded as a plugin.
"""

import base64
import hashlib
import json
import os
import re
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from urllib.parse import parse_qs

import pytest
import yaml

from tests.servers.loopback import LoopbackServer, Response

TOKEN = "hf_loopback_write"
READ_TOKEN = "hf_loopback_read"
_REPO = r"(?P<repo>[^/]+/[^/]+)"


@dataclass
class Repo:
    private: bool
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)  # oldest first
    refs: dict[str, str] = field(default_factory=dict)

    @property
    def head(self):
        return self.refs["main"]

    @property
    def files(self):
        return self.commits[self.head]

    def add_commit(self, files):
        state = repr((list(self.commits), sorted((name, _sha256(data)) for name, data in files.items())))
        self.refs["main"] = hashlib.sha1(state.encode()).hexdigest()
        self.commits[self.head] = files
        return self.head


class Refusal(Exception):
    def __init__(self, status, message, code=None, **headers):
        headers |= {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})
        self.response = Response({"error": message}, status, headers)


class Hub(LoopbackServer):
    page_size = 4  # the real one is 1,000: small, so that every test meets paging

    def __init__(self):
        super().__init__()
        self.repos: dict[str, Repo] = {}
        self.large_files: dict[str, bytes] = {}
        self.waits = []  # the pauses between retries in this process, which are skipped
        self._lock = threading.RLock()

    def create(self, repo, *, private=False):
        self.repos[repo] = Repo(private)
        self.repos[repo].add_commit({".gitattributes": b"*.parquet filter=lfs diff=lfs merge=lfs -text\n"})
        return self.repos[repo]

    def commit(self, repo, files, *, as_commit=None):
        """Commit a folder, or {name: bytes, or None to delete}. `as_commit` gives the commit a known hash."""
        if isinstance(files, Path):
            files = {path.relative_to(files).as_posix(): path.read_bytes() for path in files.rglob("*.*")}
        with self._lock:
            stored = self.repos.get(repo) or self.create(repo)
            self.large_files |= {_sha256(data): data for name, data in files.items() if data and _is_large(name)}
            stored.add_commit({name: data for name, data in (stored.files | files).items() if data is not None})
            if as_commit:
                stored.commits[as_commit] = stored.commits.pop(stored.head)
                stored.refs["main"] = as_commit
            return stored.head

    def env(self, hf_home):
        return {"HF_ENDPOINT": self.url, "HF_TOKEN": TOKEN, "HF_HOME": str(hf_home)}

    @contextmanager
    def connected(self, hf_home):
        """Point this process and its children here. The library read its variables on import, hence the patches."""
        from huggingface_hub import constants, file_download, hf_api
        from huggingface_hub.utils import _http
        from tenacity import nap

        clock = SimpleNamespace(**vars(time) | {"sleep": self.waits.append})
        with ExitStack() as stack:
            for patcher in (
                patch.dict(os.environ, self.env(hf_home)),
                patch.multiple(
                    constants,
                    ENDPOINT=self.url,
                    HUGGINGFACE_CO_URL_TEMPLATE=self.url + "/{repo_id}/resolve/{revision}/{filename}",
                    HF_HUB_CACHE=str(Path(hf_home, "hub")),
                ),
                patch.object(hf_api.api, "endpoint", self.url),
                *(patch.object(module, "time", clock) for module in (_http, file_download, nap)),
            ):
                stack.enter_context(patcher)
            yield self

    def respond(self, request):
        for method, pattern, handler in self._routes():
            if request.method in method.split() and (match := re.fullmatch(pattern, request.path)):
                try:
                    with self._lock:
                        return handler(request, **match.groupdict())
                except Refusal as refusal:
                    return refusal.response
        return Response({"error": "Sorry, we can't find the page you are looking for."}, 404)

    def _routes(self):
        return [
            ("POST", "/api/repos/create", self._create),
            ("POST", "/api/validate-yaml", self._validate_card),
            ("GET", f"/api/datasets/{_REPO}(/revision/(?P<revision>.+))?", self._info),
            ("GET", f"/api/datasets/{_REPO}/tree/(?P<revision>[^/]+)", self._tree),
            ("GET", f"/api/datasets/{_REPO}/commits/(?P<revision>[^/]+)", self._commits),
            ("PUT", f"/api/datasets/{_REPO}/settings", self._settings),
            ("POST", f"/api/datasets/{_REPO}/preupload/main", self._preupload),
            ("POST", f"/api/datasets/{_REPO}/commit/main", self._commit),
            ("POST", f"/api/datasets/{_REPO}/tag/(?P<revision>.+)", self._tag),
            ("POST", rf"/datasets/{_REPO}\.git/info/lfs/objects/batch", self._batch),
            ("GET HEAD", f"/datasets/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)", self._resolve),
            ("PUT", "/storage/(?P<oid>.+)", self._store),
            ("GET", "/storage/(?P<oid>.+)", lambda request, oid: _content(request, self.large_files[oid])),
        ]

    def _token(self, request, *, write=False):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in ("", TOKEN, READ_TOKEN):
            raise Refusal(401, "Invalid credentials in Authorization header")
        if write and token != TOKEN:
            raise Refusal(403, "You must use a write token") if token else Refusal(401, "Invalid username or password.")
        return token

    def _repo(self, request, repo, *, write=False):
        # A private repository cannot be told from a missing one, and with no token neither can from a bad login.
        if not self._token(request, write=write) and (repo not in self.repos or self.repos[repo].private):
            raise Refusal(401, "Invalid username or password.")
        if repo not in self.repos:
            raise Refusal(404, "Repository not found", "RepoNotFound")
        return self.repos[repo]

    def _at(self, request, repo, revision):
        stored = self._repo(request, repo)
        prefix = stored.refs.get(revision, revision)
        for commit, files in stored.commits.items():
            if len(prefix) >= 5 and commit.startswith(prefix):
                return commit, files
        raise Refusal(404, f"Invalid rev id: {revision!a}", "RevisionNotFound")

    def _create(self, request):
        self._token(request, write=True)
        asked = json.loads(request.body)
        repo = f"{asked['organization']}/{asked['name']}"
        answer = {"url": f"{self.url}/datasets/{repo}"}
        if repo in self.repos:
            return Response(answer | {"error": "You already created this dataset repo"}, 409)
        self.create(repo, private=asked.get("visibility") == "private")
        return Response(answer)

    def _validate_card(self, request):
        header = re.match(r"---\r?\n(.*?)\r?\n---", json.loads(request.body)["content"], re.DOTALL)
        try:
            yaml.safe_load(header[1] if header else "")
        except yaml.YAMLError as error:
            return Response({"errors": [{"message": str(error)}]}, 400)
        return Response({"errors": [], "warnings": []})

    def _info(self, request, repo, revision):
        commit, files = self._at(request, repo, revision or "main")
        siblings = [{"rfilename": name} for name in sorted(files)]
        return Response({"id": repo, "sha": commit, "private": self.repos[repo].private, "siblings": siblings})

    def _tree(self, request, repo, revision):
        _, files = self._at(request, repo, revision)
        folders = sorted({name.rpartition("/")[0] for name in files} - {""})
        entries = [{"type": "directory", "path": folder, "oid": "0" * 40, "size": 0} for folder in folders]
        for name, data in sorted(files.items()):
            large = {"lfs": {"oid": _sha256(data), "size": len(data), "pointerSize": 130}} if _is_large(name) else {}
            entries.append({"type": "file", "path": name, "size": len(data), "oid": _git_id(data), **large})
        start = int(parse_qs(request.query).get("cursor", ["0"])[0])
        end = start + self.page_size
        more = {"Link": f'<{self.url}{request.path}?recursive=true&cursor={end}>; rel="next"'}
        return Response(entries[start:end], headers=more if end < len(entries) else {})

    def _commits(self, request, repo, revision):
        last, _ = self._at(request, repo, revision)
        commits = list(self.repos[repo].commits)
        details = {"authors": [{"user": "lab"}], "date": "2026-01-01T00:00:00.000Z", "title": "Commit", "message": ""}
        return Response([{"id": commit, **details} for commit in commits[commits.index(last) :: -1]])

    def _settings(self, request, repo):
        self._repo(request, repo, write=True).private = json.loads(request.body)["visibility"] == "private"
        return Response({})

    def _preupload(self, request, repo):
        files = self._repo(request, repo, write=True).files
        asked = json.loads(request.body)
        ignored = (asked.get("gitIgnore") or files.get(".gitignore", b"").decode()).splitlines()
        answers = [
            {
                "path": name,
                "uploadMode": "lfs" if _is_large(name) else "regular",
                "shouldIgnore": any(Path(name).match(pattern) for pattern in ignored if pattern),
                "oid": _etag(name, files[name]) if name in files else None,
            }
            for name in (file["path"] for file in asked["files"])
        ]
        return Response({"files": answers})

    def _batch(self, request, repo):
        self._repo(request, repo, write=True)
        objects = json.loads(request.body)["objects"]
        for wanted in objects:
            if wanted["oid"] not in self.large_files:
                wanted["actions"] = {"upload": {"href": f"{self.url}/storage/{wanted['oid']}"}}
        return Response({"transfer": "basic", "objects": objects})

    def _store(self, request, oid):
        if _sha256(request.body) != oid:
            raise Refusal(400, "The content does not match its checksum")
        self.large_files[oid] = request.body
        return Response()

    def _commit(self, request, repo):
        stored = self._repo(request, repo, write=True)
        header, *operations = map(json.loads, request.body.splitlines())
        if header["value"].get("parentCommit", stored.head) != stored.head:
            raise Refusal(412, "A commit has happened since. Please refresh and try again.")
        changes = {}
        for kind, value in ((operation["key"], operation["value"]) for operation in operations):
            if kind == "file":
                changes[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                changes[value["path"]] = self._uploaded(value["oid"])
            elif kind == "deletedFile" and value["path"] in stored.files:
                changes[value["path"]] = None
            else:
                raise Refusal(404, "A file with this name doesn't exist", "EntryNotFound")
        commit = self.commit(repo, changes)
        return Response({"commitOid": commit, "commitUrl": f"{self.url}/datasets/{repo}/commit/{commit}"})

    def _uploaded(self, oid):
        if oid not in self.large_files:
            raise Refusal(400, "Your push was rejected because an LFS pointer pointed to a file that does not exist")
        return self.large_files[oid]

    def _tag(self, request, repo, revision):
        refs, tag = self._repo(request, repo, write=True).refs, json.loads(request.body)["tag"]
        if tag in refs:
            raise Refusal(409, "Tag reference exists already")
        refs[tag], _ = self._at(request, repo, revision)
        return Response({})

    def _resolve(self, request, repo, revision, name):
        commit, files = self._at(request, repo, revision)
        headers = {"X-Repo-Commit": commit}
        if name not in files:
            raise Refusal(404, "Entry not found", "EntryNotFound", **headers)
        data, etag = files[name], _etag(name, files[name])
        if not _is_large(name):
            return _content(request, data, ETag=f'"{etag}"', **headers)
        linked = {"Location": f"{self.url}/storage/{etag}", "X-Linked-Etag": f'"{etag}"', "X-Linked-Size": len(data)}
        return Response(status=302, headers=headers | linked)


@pytest.fixture
def hub(tmp_path):
    """A running, empty Hub that this process and its children use, with a write token and an empty cache."""
    with Hub() as server, server.connected(tmp_path / "huggingface"):
        yield server


def _content(request, data, **headers):
    if wanted := re.fullmatch(r"bytes=(\d+)-", request.headers.get("Range", "")):
        start = int(wanted[1])
        return Response(data[start:], 206, headers | {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"})
    return Response(data, headers=headers)


def _is_large(name):
    return name.endswith((".parquet", ".arrow", ".zip", ".wav", ".mp3", ".png", ".jpg"))


def _sha256(data):
    return hashlib.sha256(data).hexdigest()


def _git_id(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


def _etag(name, data):
    return _sha256(data) if _is_large(name) else _git_id(data)
