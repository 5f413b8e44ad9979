"""The scripted model for OpenCode. lab/kit/chat_model.py says how a prompt steers it."""

from lab.kit.chat_model import Chat, serve, text_of
from lab.kit.values import Json

TITLE = "Scripted title"
SUMMARY = "Scripted summary of the conversation so far."


class OpenCodeChat(Chat):
    def own_request(self, request: Json) -> tuple[str, str] | None:
        last = text_of(request["messages"][-1])
        if last.endswith("Reply with only the title."):  # OpenCode 2
            return "title", TITLE
        if "<template>" in last and "x-opencode-session-id" in self.headers:
            # OpenCode 2 checks the summary's headings.
            return "compaction", f"## Objective\n{SUMMARY}"
        opening = "" if request.get("tools") else text_of(request["messages"][0])[:200].lower()
        if "title" in opening:
            return "title", TITLE
        if "summar" in opening:
            return "compaction", SUMMARY
        return None

    def session(self) -> str | None:
        # In OpenCode 2, relatives share the second header.
        return self.headers.get("x-opencode-session-id") or self.headers.get("x-session-affinity")


if __name__ == "__main__":
    serve(OpenCodeChat)
