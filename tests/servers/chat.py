"""An OpenAI-compatible chat endpoint on the loopback address."""

import json
from dataclasses import replace

from tests.servers.loopback import LoopbackServer, Response

USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
MEDIA_TOKENS = 40


def completion(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    head = {"id": "chat-1", "object": "chat.completion", "created": 0, "model": "fake"}
    return Response({**head, "choices": [choice], "usage": USAGE})


def media_of(body):
    """The types of a request's parts that are no text."""
    contents = [message["content"] for message in body["messages"]]
    return [part["type"] for parts in contents if isinstance(parts, list) for part in parts if part["type"] != "text"]


def failure(status, message, code=None):
    """An error that the client, if it retries at all, retries at once."""
    return Response({"error": {"message": message, "code": code}}, status, {"retry-after-ms": "1"})


def text_of(body):
    """All the words of a request."""
    contents = [message["content"] for message in body["messages"]]
    parts = [part for content in contents for part in ([{"text": content}] if isinstance(content, str) else content)]
    return "\n".join(part["text"] for part in parts if part.get("text"))


class ChatServer(LoopbackServer):
    """`reply` is a text or a Response, or a function from the request's body to one. Its address is `base_url`."""

    def __init__(self, reply="<answer>0</answer>"):
        super().__init__()
        self.reply = reply
        self.drops = ()  # the types of parts that it ignores, and so counts no tokens for

    @property
    def base_url(self):
        return f"{self.url}/v1"

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests if request.body]

    def respond(self, request):
        if request.method == "GET" and request.path.startswith("/v1/models"):
            model = {"id": request.path.removeprefix("/v1/models/"), "object": "model"}
            return Response({"object": "list", "data": []} if request.path == "/v1/models" else model)
        if request.path != "/v1/chat/completions":
            return failure(404, f"no route {request.path}")
        if not request.body:  # the client was killed between its headers and its body
            return failure(400, "no body")
        body = json.loads(request.body)
        reply = self.reply(body) if callable(self.reply) else self.reply
        response = completion(reply) if isinstance(reply, str) else reply
        if isinstance(response.body, dict) and response.body.get("usage") is USAGE:
            tokens = MEDIA_TOKENS * sum(kind not in self.drops for kind in media_of(body))
            usage = USAGE | {name: USAGE[name] + tokens for name in ("prompt_tokens", "total_tokens")}
            response = replace(response, body=response.body | {"usage": usage})
        return _streamed(response) if body.get("stream") and response.status == 200 else response


def _streamed(response):
    choice = response.body["choices"][0]
    delta = {"index": 0, "delta": choice["message"], "finish_reason": choice["finish_reason"]}
    chunk = {**response.body, "object": "chat.completion.chunk", "choices": [delta]}
    events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    return Response(events.encode(), headers={"Content-Type": "text/event-stream"})
