"""The loopback Hub with Xet storage, which the client uses by default. For child processes only.

The Hub's side of Xet is served here: tokens, and the hashes of files. The storage service behind it is not:
the tokens send the real `hf_xet` to its own stand-in for that, a folder.
"""

import struct
import time
from pathlib import Path

from tests.servers.hub import Hub, Refusal
from tests.servers.loopback import Response
from tests.support import NOWHERE

_ENTRY = 48  # every record of a Xet shard has this length
_HAS_VERIFICATION, _HAS_SHA256 = 1 << 31, 1 << 30


class XetHub(Hub):
    def __init__(self, storage: Path, originals: dict[str, bytes]):
        """`originals` has the files by SHA-256. The Hub needs their sizes, and cannot read Xet's chunks."""
        super().__init__()
        self.storage_url = f"local://{storage}"
        self._storage, self._originals = storage, originals

    def env(self, hf_home):
        xet = {"HF_XET_TELEMETRY_ENABLED": "0", "HF_XET_DATA_DEFAULT_CAS_ENDPOINT": NOWHERE}
        return super().env(hf_home) | xet | {"HF_HUB_DISABLE_XET": "0"}

    def _routes(self):
        token = "/api/datasets/(?P<repo>[^/]+/[^/]+)/xet-(?P<access>read|write)-token/.+"
        return [("GET", token, self._xet_token), *super()._routes()]

    def _xet_token(self, request, repo, access):
        self._repo(request, repo, write=access == "write")
        expiry = int(time.time()) + 3600
        headers = {"X-Xet-Cas-Url": self.storage_url, "X-Xet-Access-Token": "xet", "X-Xet-Token-Expiration": expiry}
        return Response({"casUrl": self.storage_url, "accessToken": "xet", "exp": expiry}, headers=headers)

    def _uploaded(self, oid):
        if oid not in self._xet_hashes():
            raise Refusal(400, "Your push was rejected because a pointer names a file that does not exist")
        return self._originals[oid]

    def _resolve(self, request, repo, revision, name):
        response = super()._resolve(request, repo, revision, name)
        if oid := response.headers.get("X-Linked-Etag"):
            response.headers["X-Xet-Hash"] = self._xet_hashes()[oid.strip('"')]
            response.headers["Link"] = f'<{self.url}/api/datasets/{repo}/xet-read-token/{revision}>; rel="xet-auth"'
        return response

    def _xet_hashes(self):
        """Xet's hash of each stored file by its SHA-256, from the file records at the start of each shard."""
        hashes = {}
        for shard in self._storage.rglob("*.mdb"):
            data, at = shard.read_bytes(), _ENTRY
            while data[at : at + 32] != b"\xff" * 32:
                flags, segments = struct.unpack_from("<II", data, at + 32)
                end = at + _ENTRY * (1 + segments * (2 if flags & _HAS_VERIFICATION else 1))
                if flags & _HAS_SHA256:
                    hashes[_hex(data, end)] = _hex(data, at)
                    end += _ENTRY
                at = end
        return hashes


def _hex(data, at):
    return "".join(f"{word:016x}" for word in struct.unpack_from("<4Q", data, at))
