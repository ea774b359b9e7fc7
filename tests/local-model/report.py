"""What each model step came to, from a run's log and its usage."""

import re
from dataclasses import dataclass, field
from itertools import groupby

RESULT = "result"
LOG_LINE = re.compile(r"^\d{4}-\S+ \S+ \[(\S+)\] (.*)$", re.MULTILINE)
ROLE = re.compile(r"socratic\.(\w+) on llamacpp/")


@dataclass
class Step:
    role: str
    endings: list[str] = field(default_factory=list)


def steps_in(log: str) -> dict[str, Step]:
    steps: dict[str, Step] = {}
    for path, words in LOG_LINE.findall(log):
        if role := ROLE.match(words):
            steps.setdefault(path, Step(role[1]))
        elif path in steps and words.startswith("Done, with "):
            steps[path].endings.append(RESULT)
        elif path in steps and words.startswith(("Stopped: ", "Cancelled.")):
            steps[path].endings.append(words)
    return steps


def outcome(step: Step) -> str:
    runs = [(ending, len(list(same))) for ending, same in groupby(step.endings)]
    words = " → ".join(ending if times == 1 else f"{ending} (×{times})" for ending, times in runs)
    return words.replace("|", "\\|") or "unfinished"


def table(steps: dict[str, Step], run: dict) -> str:
    def row(name: str, role: str, usage: dict[str, int], ending: str) -> str:
        counts = (str(usage.get(key, 0)) for key in ("requests", "input", "cached", "output"))
        return f"| {' | '.join([name, role, *counts, ending])} |"

    return "\n".join(
        [
            "| Step | Role | Requests | Tokens in | Cached | Tokens out | Ended in |",
            "|---|---|--:|--:|--:|--:|---|",
            *(row(path, step.role, run["steps"].get(path, {}), outcome(step)) for path, step in steps.items()),
            row("all", "", run["usage"], f"`{run['status']}`"),
        ]
    )
