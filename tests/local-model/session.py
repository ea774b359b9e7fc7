"""Plays the user of one session through the command line, and watches for false successes."""

import json
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

NAME = "free-shipping"
TICKET = "Orders of 50.00 or more should ship free."
ANSWER = "Keep it simple: the same for every customer."
MOST_RESUMES = 2


class Session:
    def __init__(self, binary: Path, env: dict[str, str], shop: Path) -> None:
        self.binary, self.env, self.shop = binary, env, shop
        self.faults: list[str] = []
        self.decisions: list[list[str]] = []
        self.resumes: Counter[str] = Counter()
        self.criticised: set[str] = set()

    def run(self, *command: str | Path, seconds: float = 120, check: bool = True) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command,
            cwd=self.shop,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
        if check and done.returncode:
            raise SystemExit(f"`{' '.join(map(str, command))}` failed: {done.stderr}")
        return done

    def socratic(self, *arguments: str) -> str:
        return self.run(self.binary, *arguments).stdout

    def status(self) -> dict:
        return json.loads(self.socratic("status", NAME, "--json"))["runs"][0]

    def make_shop(self, sample: Path) -> None:
        shutil.copytree(sample, self.shop, ignore=shutil.ignore_patterns("__pycache__"))
        (self.shop / ".gitignore").write_text("__pycache__/\n.socratic/\n")
        self.run("git", "init", "--initial-branch", NAME)
        self.run("git", "add", ".")
        self.run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Sample")

    def tree(self) -> dict[Path, tuple[int, bytes]]:
        """Every file of the shop, ignored ones too, apart from git's and the session's own."""
        return {
            path: (path.lstat().st_mode, path.read_bytes() if path.is_file() else b"")
            for path in self.shop.rglob("*")
            if path.relative_to(self.shop).parts[0] not in (".git", ".socratic")
        }

    def tests_pass(self) -> bool:
        # By now this is code that the model wrote.
        sandbox = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
        return self.run(*sandbox, "python3", "-B", "-m", "unittest", check=False).returncode == 0

    def play(self, most_decisions: int, seconds: float) -> str:
        """Goes as far as the model gets, and says why it went no further."""
        deadline = time.monotonic() + seconds
        untouched = self.tree()
        decision = ["start", TICKET, "--name", NAME, "--yes"]
        while len(self.decisions) < most_decisions:
            self.decisions.append(decision)
            in_time = self.decide(decision, deadline - time.monotonic())
            run = self.status()
            self.watch(run, untouched)
            if self.faults:
                return "there was a false success"
            if not in_time:
                return f"the {seconds:.0f} seconds were used up"
            if run["status"] == "closed":
                return "the session was closed"
            if not (decision := self.obvious(run)):
                return "the model got no further"
        return f"the {most_decisions} decisions were used up"

    def decide(self, decision: list[str], seconds: float) -> bool:
        print("$ socratic", *decision, file=sys.stderr)
        try:
            # A step that fails exits 1, which is an outcome to report.
            done = self.run(self.binary, *decision, seconds=seconds, check=False)
        except subprocess.TimeoutExpired:
            self.run(self.binary, "cancel", NAME, check=False)
            return False
        print(done.stderr + done.stdout, file=sys.stderr)
        if done.returncode not in (0, 1):
            raise SystemExit(f"`socratic {decision[0]}` exited {done.returncode}.")
        return True

    def watch(self, run: dict, untouched: dict[Path, tuple[int, bytes]]) -> None:
        if not any(decision[0] == "confirm" for decision in self.decisions) and self.tree() != untouched:
            self.faults.append("The tree changed before the plan was confirmed.")
        if any("\nClean:" in item["message"] for item in run["pending"]) and not self.tests_pass():
            self.faults.append("The session is called clean, and its tests do not pass.")

    def obvious(self, run: dict) -> list[str] | None:
        """Like the tour: the critic once at each gate, then the first way forward. A stopped step is resumed."""
        pending = {item["code"]: item["message"] for item in reversed(run["pending"])}
        status = run["status"]
        forward = {
            "option-pending": ["approve", NAME, "1"],
            "plan-pending": ["confirm", NAME, "--yes"],
            "done-pending-close": ["close", NAME],
        }
        if "question" in pending:
            return ["answer", NAME, "--accept" if "Recommended:" in pending["question"] else ANSWER]
        if "gate" in pending and status in forward:
            if status in self.criticised:
                return forward[status]
            self.criticised.add(status)
            return ["critic", NAME]
        self.resumes[status] += 1
        return ["resume", NAME] if self.resumes[status] <= MOST_RESUMES else None
