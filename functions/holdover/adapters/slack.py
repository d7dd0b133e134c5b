"""Slack's incoming webhooks. The URL is the credential, so no error here carries it."""

from holdover.adapters import webhooks


def post(url: str, payload: object) -> None:
    reply = webhooks.post("Slack", url, payload)
    if reply.status != 200:
        # Slack's errors are one word. Anything longer is a page that may repeat the URL.
        word = reply.data.decode(errors="replace").strip()
        shown = word if word.isidentifier() else ""
        raise webhooks.RefusedError(f"Slack answered {reply.status} {shown}")
