"""Works out a workspace's settings, by proposals and trials."""

import math
from contextlib import aclosing
from dataclasses import dataclass, field

from bot.commands.ci.gates import missing_gates
from bot.commands.init.configurer import Configurer, report
from bot.commands.init.first_proposal import first_proposal, in_sequence, setup_of_ci
from bot.commands.init.progress import Progress
from bot.commands.init.proposal import Command, Proposal, configured, settings_of
from bot.commands.init.trial import Bench, TrialResult
from bot.settings.fields import Settings
from core.models.client import Models
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.copy import Copy

_SLOWER_IN_A_RUN = 4

Tried = tuple[Proposal, TrialResult]


@dataclass
class Reading:
    settings: Settings
    present: WorkspaceConfig
    typed_check: str
    copy: Copy
    bench: Bench
    progress: Progress
    tried: list[Tried] = field(default_factory=list)

    async def best(self) -> Tried:
        first = first_proposal(self.bench.project, self.bench.ci)
        first = first.model_copy(update={"setup": self.present.setup or first.setup})
        if self.typed_check:  # The person knows the project, so a model is asked only if something is amiss.
            proposal, outcome = await self.try_out(first)
            if outcome.clean and not outcome.missing:
                return proposal, outcome
        before = len(self.tried)
        if self.settings.model:
            await self._ask_the_model(first)
        proposed = self.tried[before:]
        if any(outcome.usable for _, outcome in proposed) or (proposed and not self.copy.can_run):
            return _best(proposed)
        await self._without_a_model(first)
        return _best(self.tried)

    async def try_out(self, proposal: Proposal) -> Tried:
        self.progress.say("Trial", "bold")
        outcome = await self.bench.try_out(self._configured(proposal))
        self.tried.append((_with_time_to_spare(proposal, outcome), outcome))
        return self.tried[-1]

    async def _ask_the_model(self, first: Proposal) -> None:
        self.progress.say(f"{self.settings.model} reads the repository")
        remarks = "It has not been tried."
        if self.tried:
            chosen = f"The operator chose the check `{self.typed_check}`, so yours is not used. The trial:"
            remarks = f"{chosen}\n{report(self.tried[-1][1])}"
        role = Configurer(self.copy, self.settings.run_cap, self.progress, self.try_out)
        async with aclosing(Models(self.settings.models)) as models:
            await models.load()
            if last_words := await role.work(models, self.bench.project, self.bench.ci, first, remarks):
                self.progress.say(last_words)
        if (spend := role.spend).calls:
            price = "" if spend.unpriced_tokens else f", ${spend.dollars:.2f}"
            self.progress.say(f"Model calls: {spend.calls} ({spend.tokens:,} tokens{price}).")

    async def _without_a_model(self, first: Proposal) -> None:
        """The table's `setup`, then CI's own. Of CI's steps, only those that work here are kept."""
        attempts = [self.tried[0] if self.typed_check else await self.try_out(first)]
        outcome, project, ci = attempts[0][1], self.bench.project, self.bench.ci
        # Checks that work need the first `setup`. What else is amiss may be a tool that only CI installs.
        setup = setup_of_ci(project, ci, first.setup if outcome.usable else "")
        if self.copy.can_run and not outcome.clean and setup not in ("", f"({first.setup})", first.setup):
            attempts.append(await self.try_out(first.model_copy(update={"setup": setup})))
        proposal, outcome = _best(attempts)
        if more := self._left_to_try(proposal, outcome):
            attempts.append(await self.try_out(proposal.model_copy(update={"lint": (*proposal.lint, *more)})))
            proposal, outcome = attempts[-1]
        working = self._without_repeats(_what_works(proposal, outcome, self.typed_check), outcome)
        if working != proposal:
            self.tried = [each for each in self.tried if each not in attempts]
            proposal, outcome = await self.try_out(working)
        if not self.typed_check and all(gate.is_end_to_end for gate in outcome.missing):
            await self._check_with_gates(self._without_disused(proposal, outcome), outcome.passed_gates)

    async def _check_with_gates(self, proposal: Proposal, passed: list[str]) -> None:
        """Where CI runs no tests but end-to-end ones, its gates that notice broken source are the checks."""
        checked = {check.paths for check in proposal.checks}
        gates = [gate for gate in proposal.lint if gate.command in passed]
        gates = [gate for gate in gates if not checked or (gate.paths and gate.paths not in checked)]
        if () in checked or not gates:
            return
        config = self._configured(proposal.model_copy(update={"checks": tuple(gates), "lint": ()}))
        if checks := [gate for gate in gates if await self.bench.can_fail(config, gate.command)]:
            lint = tuple(gate for gate in proposal.lint if gate not in checks)
            await self.try_out(
                proposal.model_copy(update={"checks": (*proposal.checks, *checks), "lint": lint})
            )

    def _without_repeats(self, proposal: Proposal, outcome: TrialResult) -> Proposal:
        """A suggested check goes if a step of CI runs at least as many tests, and CI has no use for it."""
        steps = [(each.paths, seen) for each in proposal.checks if (seen := outcome.gates.get(each.command))]
        checks = tuple(
            check
            for check in proposal.checks
            if not (own := outcome.checks.get(check.command))
            or not any(paths == check.paths and seen.tests >= own.tests for paths, seen in steps)
        )
        fewer = proposal.model_copy(update={"checks": checks})
        return fewer if self._cover_ci_alike(proposal, fewer) else proposal

    def _without_disused(self, proposal: Proposal, outcome: TrialResult) -> Proposal:
        """Tests that CI does not run may have been broken for years."""
        checks = tuple(check for check in proposal.checks if check.command not in outcome.failed_checks)
        reasons = tuple(f"`{command}` fails, and CI does not run it." for command in outcome.failed_checks)
        fewer = proposal.model_copy(update={"checks": checks, "left_out": reasons})
        return fewer if self._cover_ci_alike(proposal, fewer) else proposal

    def _cover_ci_alike(self, one: Proposal, other: Proposal) -> bool:
        project, ci = self.bench.project, self.bench.ci
        first, second = (missing_gates(project, ci, self._configured(each)) for each in (one, other))
        return first == second

    def _left_to_try(self, proposal: Proposal, outcome: TrialResult) -> list[Command]:
        if self.typed_check or not (outcome.checks or outcome.gates):
            return []
        working = _what_works(proposal, outcome, "")
        checks = tuple(check for check in working.checks if check.command not in outcome.failed_checks)
        config = self._configured(working.model_copy(update={"checks": checks}))
        steps = in_sequence(self.bench.project, self.bench.ci, config, outcome.passed_gates)
        return [step for step in steps if step.command not in outcome.checks | outcome.gates]

    def _configured(self, proposal: Proposal) -> WorkspaceConfig:
        return configured(self.present, settings_of(proposal, self.present, self.typed_check))


def _with_time_to_spare(proposal: Proposal, outcome: TrialResult) -> Proposal:
    """A run checks the change and the base at once, and other runs may share the machine."""
    slowest = max((each.seconds for each in outcome.verdicts if each.grade != "FAIL"), default=0)
    minutes = math.ceil(_SLOWER_IN_A_RUN * slowest / 60)
    return proposal.model_copy(update={"timeout_minutes": max(proposal.timeout_minutes, minutes)})


def _best(tried: list[Tried]) -> Tried:
    return max(reversed(tried), key=lambda each: each[1].rank)


def _what_works(proposal: Proposal, outcome: TrialResult, typed_check: str) -> Proposal:
    """A step of CI that ran tests is a check, and takes the place of a suggested one that failed."""
    working = [gate for gate in proposal.lint if (seen := outcome.gates.get(gate.command)) and seen.works]
    tests = [gate for gate in working if outcome.gates[gate.command].tests and not typed_check]
    failed = outcome.failed_checks
    checks = [*(check for check in proposal.checks if not (tests and check.command in failed)), *tests]
    sequences = " ".join(gate.command for gate in working)
    lint = [gate for gate in working if gate not in tests and f"({gate.command})" not in sequences]
    versions = tuple(each for each in proposal.versions if each.partition("=")[0] not in outcome.unmet)
    return proposal.model_copy(update={"checks": tuple(checks), "lint": tuple(lint), "versions": versions})
