"""Prime Intellect's hub of environments on the loopback address, as far as `prime env push` 0.18 uses it.

It is written from that client's `commands/env.py`. What the real hub checks besides is not known.
"""

import hashlib
import json
import re

from tests.servers.loopback import LoopbackServer, Response

_UPLOAD = r"/api/v1/environmentshub/[^/]+/(wheels|versions)"


class PrimeHub(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.announced = {}  # by "wheels" for the wheel, and "versions" for the archive of the source
        self.files = {}

    def respond(self, request):
        if request.method == "PUT":
            self.files[request.path.removeprefix("/storage/")] = request.body
            return Response()
        if request.path == "/api/v1/environmentshub/resolve":
            return Response({"data": {"id": "e1", "owner": {"name": "lab"}, "created": True}})
        if match := re.fullmatch(_UPLOAD, request.path):
            self.announced[match[1]] = json.loads(request.body)
            upload = {"wheel_id": "w1", "version_id": "v1", "upload_url": f"{self.url}/storage/{match[1]}"}
            return Response({"data": upload})
        if match := re.fullmatch(rf"{_UPLOAD}/\w+/finalize", request.path):
            arrived = hashlib.sha256(self.files[match[1]]).hexdigest() == self.announced[match[1]]["sha256"]
            return Response({"data": {"success": arrived}}, 200 if arrived else 400)
        return Response({"detail": "Not Found"}, 404)
