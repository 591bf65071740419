"""Files to and from Slack."""

import io
from contextlib import suppress

import aiohttp
from yarl import URL

from adapters.slack.api import Api, Payload
from adapters.slack.faults import explained, scope_fix
from core.chat.events import Address, Attachment
from core.chat.platform import Refused
from core.chat.posts import Upload

TOKEN_HOSTS = (URL("https://files.slack.com"), URL("https://files-origin.slack.com"))
"""Enterprise Grid redirects from the first to the second, which needs the token again."""
SIGNED_HOSTS = (URL("https://slack-files.com"),)
"""PDFs are redirected here, by a link that needs no token."""
_REDIRECTS = 5
_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=30, sock_read=30)


def _tag(upload: Upload) -> str:
    """A shared file has no metadata, so its title ends with enough of the marker to find it in a thread."""
    return f" · {upload.marker[:8]}"


def shares(message: Payload, upload: Upload) -> bool:
    return any(file.get("title", "").endswith(_tag(upload)) for file in message.get("files", ()))


async def share(api: Api, address: Address, upload: Upload) -> None:
    name, content = upload.file.name, upload.file.content
    with explained(f"upload {name}"):
        slot = await api.client.files_getUploadURLExternal(filename=name, length=len(content))
        async with api.session.post(slot["upload_url"], data=io.BytesIO(content), timeout=_TIMEOUT) as reply:
            reply.raise_for_status()
        await api.client.files_completeUploadExternal(
            files=[{"id": slot["file_id"], "title": name + _tag(upload)}],
            channel_id=address.channel,
            thread_ts=address.thread,
        )


async def describe(api: Api, file: Payload) -> Attachment:
    """In shared channels a file arrives as a stub, without the name and size that the limits go by."""
    if file.get("file_access") == "check_file_info":
        with suppress(Refused):  # The download meets the same refusal, and that one reaches the thread.
            return await _look_up(api, file["id"])
    return _attachment(file)


async def download(api: Api, attachment: Attachment) -> bytes:
    if not URL(attachment.source).absolute:
        attachment = await _look_up(api, attachment.source)
    url = URL(attachment.source)
    trusted = (*TOKEN_HOSTS, URL(api.client.base_url).origin())
    if not url.absolute or url.origin() not in trusted:
        raise Refused(f"{attachment.name} is not stored in Slack. Upload the file itself to the thread.")
    no_scope = Refused(f"Slack would not hand over {attachment.name}. {scope_fix('files:read')}")
    with explained(f"download {attachment.name}"):
        for _ in range(_REDIRECTS):
            headers = {"Authorization": f"Bearer {api.client.token}"} if url.origin() in trusted else {}
            async with api.session.get(
                url, headers=headers, allow_redirects=False, timeout=_TIMEOUT
            ) as reply:
                if 300 <= reply.status < 400:
                    url = url.join(URL(reply.headers.get("Location", ""), encoded=True))
                    # Without the scope, Slack redirects to its login page or serves that page as the file.
                    if "redir" in url.query or url.path.startswith("/signin"):
                        raise no_scope
                    if not url.absolute or url.origin() not in (*trusted, *SIGNED_HOSTS):
                        raise Refused(
                            f"Slack sent {attachment.name} to {url.host}, which is not its file host."
                        )
                    continue
                if reply.status == 404:
                    raise Refused(f"Slack no longer has {attachment.name}. Attach it again.")
                content = await reply.read()
                login_page = (
                    reply.ok and reply.content_type == "text/html" and len(content) != attachment.size
                )
                if login_page or reply.status in (401, 403):
                    raise no_scope
                reply.raise_for_status()
                return content
    raise Refused(f"Slack kept redirecting the download of {attachment.name}. Attach it again.")


async def _look_up(api: Api, file_id: str) -> Attachment:
    with explained("look an attachment up"):
        return _attachment((await api.client.files_info(file=file_id))["file"])


def _attachment(file: Payload) -> Attachment:
    return Attachment(
        name=file.get("name") or file["id"],
        size=file.get("size", 0),
        source=file.get("url_private") or file["id"],
    )
