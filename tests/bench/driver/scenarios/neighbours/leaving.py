"""A large neighbour is deleted, erased or exported."""

import subprocess

from harness import environment, in_parallel
from harness.erasing import erase, progress_of
from harness.processes import spawn

from ... import usage
from ...bystander import Bystander
from ...figures import NONE, at_least, under
from ...ledger import now
from ...rig import Rig
from ..registry import scenario
from .filling import fill_history, fill_queue
from .neighbour import add_neighbour


@scenario()
def tenant_deleted(rig: Rig) -> None:
    """A tenant of 1,000 endpoints is deleted, with requests in flight and 200,000 waiting."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 1000)
    neighbour.answer(after=1)
    rig.publish(neighbour, 200)
    with bystander.watching():
        rig.report("neighbour's requests in flight", neighbour.ledger.held, "", at_least(1))
        bystander.hookd.api.delete(f"/v1/tenants/{neighbour.tenant(0)}").expect(204)


@scenario()
def erasing(rig: Rig) -> None:
    """A tenant with 300,000 delivered events and 100,000 waiting ones is erased."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, status="paused")
    events = fill_history(rig, neighbour) + rig.scaled(100_000)
    fill_queue(rig, neighbour, rig.scaled(100_000))
    api = bystander.hookd.api
    with bystander.watching():
        started = now()
        erasure = erase(api, neighbour.tenant(0))
        rig.wait(600, until=lambda: progress_of(api, erasure)["status"] == "done")
        erased = progress_of(api, erasure)["events"]
        rig.report("events erased", erased / (now() - started), "/s")
        rig.report("events not erased", events - erased, "", NONE)


@scenario()
def exporting(rig: Rig) -> None:
    """Four commands at once export a tenant with 300,000 delivered events."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig)
    events = fill_history(rig, neighbour)
    command = [rig.options.program, "export", "--tenant", neighbour.tenant(0)]
    env = environment(url=bystander.hookd.url, key=bystander.hookd.api.key)

    def export(_: int) -> tuple[int, float]:
        lines, peak = 0, 0.0
        with spawn(command, env=env, stdout=subprocess.PIPE) as process:
            while chunk := process.stdout.read(1 << 20):
                lines += chunk.count(b"\n")
                if lines < events * 0.9:  # after that it may have ended
                    peak = usage.peak_resident_mib(process.pid)
        return lines, peak

    with bystander.watching():
        started = now()
        lines, peaks = zip(*in_parallel(export, range(4)), strict=True)
        rig.report("events exported", sum(lines) / (now() - started), "/s")
        rig.report("events not exported", 4 * events - sum(lines), "", NONE)
        rig.report("a command's peak resident memory", max(peaks), "MiB", under(48))
