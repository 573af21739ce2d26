"""Zenodo and Mendeley Data on the loopback address, with the habits that their clients have to live with."""

import hashlib
import re
from pathlib import PurePosixPath
from urllib.parse import parse_qs, quote

from tests.servers.loopback import LoopbackServer, Response


def _refuse_anonymous(request):
    if not request.headers.get("User-Agent", "").startswith("openfarm-bench/"):
        return Response(b"<html>unusual traffic</html>", 403, {"Content-Type": "text/html"})
    return None


def send_file(request, data, *, ranges=True):
    if ranges and (match := re.fullmatch(r"bytes=(\d+)-", request.headers.get("Range", ""))):
        start = int(match[1])
        return Response(data[start:], 206, {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"})
    return Response(data)


class FakeZenodo(LoopbackServer):
    def __init__(self, record_id, files):
        super().__init__()
        self.record_id, self.files = record_id, files
        self.access_right, self.ranges, self.license = "open", True, None

    @property
    def downloads(self):
        return [request for request in self.requests if request.path.endswith("/content")]

    def listing(self):
        base = f"{self.url}/api/records/{self.record_id}"
        files = [
            {
                "key": key,
                "size": len(data),
                "checksum": f"md5:{hashlib.md5(data).hexdigest()}",
                "links": {"self": f"{base}/files/{quote(key)}/content"},
            }
            for key, data in self.files.items()
        ]
        is_open = self.access_right == "open"
        metadata = {"access_right": self.access_right} | ({"license": {"id": self.license}} if self.license else {})
        return {"id": self.record_id, "metadata": metadata, "files": files * is_open}

    def respond(self, request):
        base = f"/api/records/{self.record_id}"
        if refusal := _refuse_anonymous(request):
            return refusal
        if request.path == base:
            return Response(self.listing(), headers={"retry-after": "60"})
        key = request.path.removeprefix(f"{base}/files/").removesuffix("/content")
        if key in self.files:
            return send_file(request, self.files[key], ranges=self.ranges)
        return Response({"status": 404, "message": "The persistent identifier does not exist."}, 404)


class FakeMendeley(LoopbackServer):
    """Serves `files`, pairs of path and bytes, as version 3. If `latest` is higher, only the paged routes have it."""

    def __init__(self, files, latest=3, largest_page=1000):
        super().__init__()
        self.files, self.latest, self.largest_page = list(files), latest, largest_page
        self.folders = sorted({str(up) for path, _ in self.files for up in PurePosixPath(path).parents} - {"."})
        self.license = "CC BY 4.0"

    @property
    def downloads(self):
        return [request for request in self.requests if request.path.endswith("/file_downloaded")]

    def entry(self, index):
        path, data = self.files[index]
        url = f"{self.url}/public-files/datasets/t8rtzcgwxm/files/{index}"
        details = {
            "sha256_hash": hashlib.sha256(data).hexdigest(),
            "download_url": f"{url}/file_downloaded",
            "view_url": f"{url}/file_viewed",
        }
        file = {"id": str(index), "filename": PurePosixPath(path).name, "size": len(data), "content_details": details}
        return file | self.parent_of(path, "folder_id")

    def parent_of(self, path, key):
        parent = str(PurePosixPath(path).parent)
        return {} if parent == "." else {key: f"f{self.folders.index(parent)}"}

    def respond(self, request):
        if refusal := _refuse_anonymous(request):
            return refusal
        if match := re.fullmatch(r"/public-files/datasets/t8rtzcgwxm/files/(\d+)/file_\w+", request.path):
            return Response(status=302, headers={"Location": f"{self.url}/bucket/{match[1]}"})
        if match := re.fullmatch(r"/bucket/(\d+)", request.path):
            return send_file(request, self.files[int(match[1])][1])
        match request.path.removeprefix("/public-api/datasets/t8rtzcgwxm"):
            case "":
                listed = range(len(self.files) if self.latest == 3 else 1)
                files = [self.entry(index) for index in listed]
                return Response({"version": self.latest, "files": files, "data_licence": {"short_name": self.license}})
            case "/folders/3":
                return Response(
                    [
                        {"id": f"f{index}", "name": PurePosixPath(path).name} | self.parent_of(path, "parent_id")
                        for index, path in enumerate(self.folders)
                    ]
                )
            case "/files" if "$start=" in request.query and "version=3" in request.query:
                query = {key: values[0] for key, values in parse_qs(request.query).items()}
                folder = "." if query["folder_id"] == "root" else self.folders[int(query["folder_id"][1:])]
                inside = [i for i, (path, _) in enumerate(self.files) if str(PurePosixPath(path).parent) == folder]
                page = inside[int(query["$start"]) :][: min(int(query["$limit"]), self.largest_page)]
                return Response([self.entry(index) for index in page])
        return Response({"error": 400})
