"""The scripted model for OpenCode. lab/kit/chat_model.py says how a prompt steers it."""

from lab.kit.chat_model import Chat, serve, text_of
from lab.kit.values import Json

TITLE = "Scripted title"


class OpenCodeChat(Chat):
    def own_request(self, request: Json) -> tuple[str, str] | None:
        opening = "" if request.get("tools") else text_of(request["messages"][0])[:200].lower()
        if "title" in opening:
            return "title", TITLE
        if "summar" in opening:
            return "compaction", "Scripted summary of the conversation so far."
        return None

    def session(self) -> str | None:
        return self.headers.get("x-session-affinity")


if __name__ == "__main__":
    serve(OpenCodeChat)
