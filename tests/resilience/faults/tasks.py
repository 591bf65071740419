"""The tasks, the people who ask for them, and what each thread should end up showing."""

import asyncio
from dataclasses import dataclass, field

KINDS = ("question", "simple", "medium", "complex")
PEOPLE = [f"member{number}" for number in range(8)]
PLAN, DELIVER, DIFF, STATUS = "Plan: approve it?", "Ready to deliver", "(diff)", "(status)"
VERDICTS = {"Approve": "Approved by", "Reject": "Rejected by", "Revise": "Revision requested by"}


@dataclass
class Decision:
    heading: str
    choice: str
    way: str
    card: object = None


@dataclass
class Task:
    tag: str
    kind: str
    chat: object
    user: str
    decisions: list
    asked: object = None
    typed: list = field(default_factory=list)
    clicks_repeated: int = 0

    @classmethod
    def draw(cls, number, chats, random):
        def decide(heading, choice, turn):
            ways = ("button", "text") if choice == "Revise" else ("button", "reaction", "text")
            return Decision(heading, choice, ways[(number + turn) % len(ways)])

        # In rotation, so that even a short run has every kind on both platforms.
        kind, chat = KINDS[number % 4], chats[(number + number // 4) % len(chats)]
        steps = [(PLAN, "Revise")] * (random.random() < 0.3) + [(PLAN, "Approve")]
        steps = steps if kind == "complex" else []
        if kind != "question":
            steps.append((DELIVER, "Reject" if random.random() < 0.15 else "Approve"))
        decisions = [decide(*step, turn) for turn, step in enumerate(steps)]
        return cls(f"task-{number:04}", kind, chat, random.choice(PEOPLE), decisions)

    @property
    def posts(self):
        return self.chat.posts(self.asked.thread)

    @property
    def delivers(self):
        return bool(self.decisions) and self.decisions[-1].choice == "Approve"

    @property
    def expected(self):
        """The heading of each message, in order."""
        if self.kind == "question":
            return [f"The answer to {self.tag}"]
        plans = [PLAN] * (len(self.decisions) - 1)
        phases = {
            "simple": [],
            "medium": [STATUS, "Explorer", "Mastermind", "Reviewer: PASS"],
            "complex": [
                STATUS,
                "Explorer",
                *plans,
                "Implementer",
                "Reviewer: PASS",
                "CRITIC REPORT: APPROVE",
            ],
        }
        return [*phases[self.kind], DELIVER, DIFF, "Delivered" if self.delivers else "Rejected"]

    @property
    def ended(self):
        return self.asked and self.expected[-1] in map(heading, self.posts)

    async def act(self):
        """Asks once, and decides each checkpoint once. Nothing is repeated because the bot is slow."""
        chat = self.chat
        self.asked = await chat.say(f"Do {self.kind} {self.tag}", user=self.user)
        self.typed.append(self.asked)
        for decision in self.decisions:
            decision.card = await chat.until(lambda d=decision: self._new_card(d.heading), timeout=None)
            await self._decide(decision)

    def _new_card(self, title):
        seen = {decision.card.marker for decision in self.decisions if decision.card}
        return next((p for p in self.posts if heading(p) == title and p.marker not in seen), None)

    async def _decide(self, decision):
        feedback = "keep it shorter" if decision.choice == "Revise" else None
        match decision.way:
            case "reaction":
                await self.chat.react(
                    decision.card, "✅" if decision.choice == "Approve" else "❌", user=self.user
                )
            case "text":
                text = f"{decision.choice.lower()} {feedback or ''}"
                self.typed.append(await self.chat.say(text, user=self.user, thread=self.asked.thread))
            case "button":
                await self._click(decision, feedback)

    async def _click(self, decision, feedback):
        """A platform shows an error for a click that nobody acknowledged, and the person presses again."""
        while decision.card.buttons:
            try:
                await self.chat.click(decision.card, decision.choice, user=self.user, feedback=feedback)
                return
            except TimeoutError:
                await asyncio.sleep(1)
                self.clicks_repeated += bool(decision.card.buttons)


def heading(post):
    if post.files:
        return DIFF
    first = post.text.splitlines()[0].strip("*")
    return STATUS if "MEDIUM · " in first or "COMPLEX · " in first else first.partition(" (reply")[0]
