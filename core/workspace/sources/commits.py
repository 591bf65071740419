"""The commits that people get: by the configured author, and signed where git is set to sign."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from core.workspace.git.bare_repository import BareRepository
from core.workspace.git.program import git
from core.workspace.git.remote import operator_environment
from core.workspace.git.throwaway import DEFAULT_AUTHOR
from core.workspace.sources.target import Identity
from core.workspace.values import DeliveryFailed

_SETTINGS = r"^(user\.|author\.|committer\.|gpg\.|commit\.gpgsign$)"


@dataclass(frozen=True)
class Committer:
    name: str
    email: str
    signs: bool
    _objects: BareRepository
    _env: dict[str, str]

    @classmethod
    async def configured(cls, objects: BareRepository, local: Path | None, given: Identity) -> "Committer":
        """A `local` source's own settings count, as they would for a commit made in it."""
        await objects.prepare()
        base = {"safe.bareRepository": "all"}
        arguments = ("config", "-z", "--type=bool-or-str", "--get-regexp", _SETTINGS)
        listed = await git(local or objects.path, *arguments, env=operator_environment(base), check=False)
        settings = dict(entry.partition("\n")[::2] for entry in listed.text.split("\0") if entry)
        env = operator_environment(base | settings)

        def first(field: str, chosen: str, default: str) -> str:
            found = [
                env.get(f"GIT_AUTHOR_{field.upper()}"),
                *(settings.get(f"{s}.{field}") for s in ("author", "user")),
            ]
            return next(filter(None, [chosen, *found]), default)

        name = first("name", given.name, DEFAULT_AUTHOR[0])
        email = first("email", given.email, DEFAULT_AUTHOR[1])
        return cls(name, email, settings.get("commit.gpgsign") == "true", objects, env)

    async def signed_off(self, message: str) -> str:
        trailer = f"Signed-off-by: {self.name} <{self.email}>"
        options = ("--no-divider", "--if-exists=addIfDifferent", "--trailer", trailer)
        done = await git(
            self._objects.path, "interpret-trailers", *options, stdin=message.encode(errors="replace")
        )
        return f"{done.text}\n"

    async def rehearse(self) -> None:
        """Makes a commit that no branch gets, to raise the errors that a delivery would."""
        tree = await git(self._objects.path, "mktree")
        await self.commit(tree.text, message="A trial", when=datetime.now(UTC))

    async def made_at(self, when: datetime, head: str, base: str) -> tuple[str, ...]:
        """The commits between `base` and `head` that this committer dated `when`, oldest first.

        That includes those from before a fault, whose ids cannot be worked out again if they are signed.
        """
        options = (
            "--topo-order",
            "--reverse",
            "--timestamp",
            "--fixed-strings",
            f"--committer=<{self.email}>",
        )
        listed = await git(self._objects.path, "rev-list", *options, f"{base}..{head}", "--")
        dated = (line.split() for line in listed.text.splitlines())
        return tuple(commit for seconds, commit in dated if int(seconds) == int(when.timestamp()))

    async def commit(self, tree: str, *parents: str, message: str, when: datetime) -> str:
        """Unless it is signed, the same arguments give the same commit."""
        who = {"NAME": self.name, "EMAIL": self.email, "DATE": f"@{int(when.timestamp())} +0000"}
        env = self._env | {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
        arguments = [tree, *(f"-p{parent}" for parent in parents), *(["-S"] if self.signs else [])]
        text = message.replace("\0", "").encode(errors="replace")
        options = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree")
        made = await git(self._objects.path, *options, *arguments, env=env, stdin=text, check=False)
        if made.status:
            fix = (
                "Git is set to sign commits. Give the bot a `user.signingkey` that needs no prompt, or turn "
                "`commit.gpgsign` off for it"
                if self.signs
                else "Check MASTERMIND_COMMIT_NAME and MASTERMIND_COMMIT_EMAIL"
            )
            raise DeliveryFailed(f"Git could not make the commit: {made.error}\n{fix}, then retry.")
        return made.text
