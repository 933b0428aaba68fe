"""What a run says as it starts, and as it ends."""

from pathlib import Path
from typing import Any

from gpubn.model.origins import Brought, Origin
from gpubn.runs.plans import Plan
from gpubn.runs.run import Run
from gpubn.runs.workers import Workers
from gpubn.support.reports import Report
from gpubn.support.values import without_none


def starting_report(run: Run[Plan], workers: Workers) -> Report:
    device = workers.device_facts(run)
    lines = run.plan.origin.lines() | {"device": device_line(device)}
    if device["backend"] == "numpy" and (minutes := run.plan.graph_seconds(1) / 60) >= 1:
        lines["time"] = f"roughly {minutes:,.0f} min for one network; each of many takes less"
    return Report(run.facts() | device, lines)


def outcome(facts: dict[str, Any], drawn: int, seconds: float, path: Path | None) -> Report:
    count, lines = facts["count"], {}
    if drawn < count:
        lines["kept"] = f"{count - drawn:,} of {count:,}, already stored"
    if drawn:
        lines["rate"] = rate_line(drawn, seconds)
    timing = {"drawn": drawn, "seconds": seconds, "rate": drawn / seconds if drawn else 0.0}
    where = {"output": path and str(path)}
    return Report(facts | timing | where, lines | without_none(where), name_width=len("output"))


def study_report(
    origin: Origin, facts: dict[str, Any], device: dict[str, Any], seconds: float
) -> Report:
    """Describe the graphs that a study took, and how long it took over them."""
    unused = ["tables"] + ["seed"] * isinstance(origin, Brought)
    lines = without_none(origin.lines(), *unused) | {"device": device_line(device)}
    lines["rate" if "graphs" in lines else "graphs"] = rate_line(facts["count"], seconds)
    return Report(facts | device | {"seconds": seconds}, lines)


def device_line(facts: dict[str, Any]) -> str:
    """Put `Job.device_facts` into words."""
    where = f"{facts['backend']} on {facts['device']}"
    return where + f" (no GPU: {facts['why_not_gpu']}; see `gpubn info`)" * bool(
        facts["why_not_gpu"]
    )


def rate_line(count: int, seconds: float) -> str:
    rate = count / seconds
    return f"{count:,} in {seconds:,.2f} s, {rate:,.{0 if rate > 100 else 2}f} per second"
