"""Keeps a record of each test that pytest, unittest or Django runs. It is also the pytest plugin.

No failure stops the run, and recorded failures give the exit status 0, so that the commands after it run too.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import Any

FILES = os.environ.get("SOCRATIC_FILES", "").splitlines()
NAMES = os.environ.get("SOCRATIC_NAMES", "").splitlines()
NO_TESTS = 5


class Records:
    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, f"python-{os.getpid()}.jsonl")
        self.has_failures = False
        open(self.path, "a").close()

    def add(self, file: str, suite: str, name: str, outcome: str, message: str = "") -> None:
        self.has_failures |= outcome in ("failed", "broken")
        record = {"file": file, "suite": suite, "name": name, "outcome": outcome, "message": message[:2000]}
        with open(self.path, "a", encoding="utf-8", errors="replace") as records:
            records.write(json.dumps(record, ensure_ascii=False) + "\n")

    def exit_status(self, status: Any) -> Any:
        return 0 if NAMES or status == NO_TESTS or self.has_failures else status


def claim() -> Records | None:
    """Only the outermost runner gets them."""
    folder = os.environ.pop("SOCRATIC_RECORDS", None)
    return Records(folder) if folder else None


def watch_children(_: object) -> None:
    """tox and its like clear the environment of what they start."""
    import subprocess

    start = subprocess.Popen.__init__

    def start_watched(self: Any, *arguments: Any, **options: Any) -> None:
        if options.get("env") is not None:
            ours = {name: value for name, value in os.environ.items() if name.startswith("SOCRATIC_")}
            folders = [os.path.dirname(__file__), options["env"].get("PYTHONPATH")]
            options["env"] = {**options["env"], **ours, "PYTHONPATH": os.pathsep.join(filter(None, folders))}
        start(self, *arguments, **options)

    subprocess.Popen.__init__ = start_watched  # type: ignore[method-assign]


def watch_pytest(config: Any) -> None:
    config.default_plugins += (__name__,)


def pytest_configure(config: Any) -> None:
    records = claim()
    if records:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        if NAMES and all(name.isidentifier() for name in NAMES):
            config.option.keyword = " or ".join(NAMES)
            config.args = [file for file in FILES if file.endswith(".py") and os.path.exists(file)] or config.args
        config.pluginmanager.register(PytestRecorder(records, str(config.rootdir)))


class PytestRecorder:
    def __init__(self, records: Records, root: str) -> None:
        self.records = records
        self.root = root
        self.unfinished: dict[str, tuple[str, str]] = {}

    def add(self, node: str, outcome: str, message: str) -> None:
        file, _, test = node.partition("::")
        path, bracket, parameters = test.partition("[")
        suite, _, name = path.rpartition("::")
        self.records.add(os.path.join(self.root, file), suite, name + bracket + parameters, outcome, message)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            errors = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
            self.add(report.nodeid, "broken", "\n".join(errors))

    def pytest_runtest_logreport(self, report: Any) -> None:
        """A test has a report for its set-up, its subtests, its call and its teardown. The first failure counts."""
        outcome, message = self.unfinished.pop(report.nodeid, ("skipped", ""))
        if report.failed and outcome not in ("failed", "broken"):
            crash = getattr(report.longrepr, "reprcrash", None)
            outcome = "broken" if report.when == "setup" else "failed"
            message = crash.message if crash else report.longreprtext
        elif report.when == "call" and outcome != "failed":
            outcome = "passed" if report.passed else "skipped"

        if report.when in ("setup", "call"):
            self.unfinished[report.nodeid] = (outcome, message)
        else:
            self.add(report.nodeid, outcome, message)

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus in (1, NO_TESTS):
            session.exitstatus = self.records.exit_status(session.exitstatus)


def watch_unittest(module: Any) -> None:
    run = module.TextTestRunner.run

    def run_recorded(runner: Any, tests: Any) -> Any:
        records = claim()
        if not records:
            return run(runner, tests)

        make_result, leave = runner._makeResult, sys.exit
        runner.failfast = False
        runner._makeResult = lambda: recording(make_result(), records)
        result = run(runner, selected(tests) if NAMES else tests)

        os.environ["SOCRATIC_RECORDS"] = os.path.dirname(records.path)
        sys.exit = lambda status=None: leave(records.exit_status(status))
        return result

    module.TextTestRunner.run = run_recorded


def selected(tests: Any) -> Any:
    from unittest import TestSuite

    def is_wanted(test: Any) -> bool:
        return isinstance(test, TestSuite) or is_unloaded(test) or any(name in test.id() for name in NAMES)

    return TestSuite(map(selected, filter(is_wanted, tests))) if type(tests) is TestSuite else tests


def is_unloaded(test: Any) -> bool:
    """Whether it only stands for a module or class that could not be loaded or set up."""
    return type(test).__module__ in ("unittest.loader", "unittest.suite")


def recording(result: Any, records: Records) -> Any:
    def add(test: Any, outcome: str, error: Any = None) -> None:
        message = f"{error[0].__name__}: {error[1]}" if isinstance(error, tuple) else ""
        if is_unloaded(test):
            name = test.id().replace("unittest.loader._FailedTest.", "")
            cause = message.strip().rpartition("\n")[2]
            records.add("", "", name, "broken" if outcome == "failed" else outcome, cause)
            return

        case = getattr(test, "test_case", test)
        suite, _, name = case.id().rpartition(".")
        file = getattr(sys.modules.get(type(case).__module__), "__file__", None) or ""
        records.add(file, suite.rpartition(".")[2], name + test.id()[len(case.id()) :], outcome, message)

    def also(method: str, note: Callable[..., Any]) -> None:
        original = getattr(result, method)
        setattr(result, method, lambda *arguments: (note(*arguments), original(*arguments))[1])

    also("addSuccess", lambda test: add(test, "passed"))
    also("addSkip", lambda test, _: add(test, "skipped"))
    also("addExpectedFailure", lambda test, _: add(test, "skipped"))
    also("addUnexpectedSuccess", lambda test: add(test, "failed"))
    also("addFailure", lambda test, error: add(test, "failed", error))
    also("addError", lambda test, error: add(test, "failed", error))
    also("addSubTest", lambda _, part, error: add(part, "failed", error) if error else None)
    return result
