"""Python loads this at its start. It waits for a test runner to be imported, and then has that keep a record."""

from __future__ import annotations

import importlib
import os
import sys

# Every start of Python would pay for the import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))

# The function of `socratic_record` to call once each module is there.
WATCHED = {
    "unittest.runner": "watch_unittest",
    "_pytest.config": "watch_pytest",
    "tox": "watch_children",
    "nox": "watch_children",
    "hatch": "watch_children",
}


class Watcher:
    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in WATCHED:
            return None
        watch = getattr(importlib.import_module("socratic_record"), WATCHED.pop(name))
        found = importlib.import_module("importlib.util").find_spec(name)
        if found is None or found.loader is None:
            return None

        load = found.loader.exec_module

        def load_and_watch(module: object) -> None:
            found.loader.exec_module = load
            load(module)
            watch(module)

        found.loader.exec_module = load_and_watch
        return found


def load_the_one_that_this_hides() -> None:
    path, ours = sys.path[:], sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in path if folder != HERE]
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = ours
    finally:
        sys.path.insert(min(path.index(HERE), len(sys.path)), HERE)


# A runner that a test starts is that test's own business.
if "SOCRATIC_RECORDS" in os.environ:
    sys.meta_path.insert(0, Watcher())
load_the_one_that_this_hides()
