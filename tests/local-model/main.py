"""Runs the tour's ticket against a real local model. Fails if no role gives a result, or on a false success."""

import argparse
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from convert import converted
from report import RESULT, steps_in, table
from server import serving
from session import NAME, Session

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = """\
[models]
default = "llamacpp/{name}"

[providers.llamacpp]
base_url = "{url}"
max_output_tokens = 512

[limits]
step_turns = 8
"""


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tests/local-model/run", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a SmolLM2")
    parser.add_argument("--decisions", type=int, default=30, help="the most commands to give, `start` among them")
    parser.add_argument("--seconds", type=float, default=900, help="the longest the session may take")
    parser.add_argument("--threads", type=int, default=1, help="for llama-server")
    parser.add_argument("--seed", type=int, default=1, help="for llama-server")
    asked = parser.parse_args()
    if min(asked.decisions, asked.seconds, asked.threads) < 1:
        parser.error("decisions, seconds and threads must be at least 1")
    return asked


def main() -> None:
    asked = arguments()
    # Exiting runs the clean-up, which the default for this signal would skip.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    model = converted(asked.model, ROOT / "target/tools/local-model")
    home = Path(tempfile.mkdtemp(prefix="socratic-local-"))
    print(f"The shop, the settings and the logs are kept in {home}.", file=sys.stderr)
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    session = Session(Path(os.environ["SOCRATIC_BIN"]).resolve(), env, home / "shop")
    session.make_shop(ROOT / "src/cli/tour/sample")
    version = session.socratic("--version").strip()

    with serving(model, asked.threads, asked.seed, env, home / "llama-server.log") as (url, properties):
        settings = home / ".config/socratic/config.toml"
        settings.parent.mkdir(parents=True, exist_ok=True)
        settings.write_text(SETTINGS.format(name=asked.model.split("/")[-1], url=url))
        began = time.monotonic()
        try:
            ending = session.play(asked.decisions, asked.seconds)
            run, steps = session.status(), steps_in(session.socratic("log", NAME))
        finally:
            session.run(session.binary, "daemon", "stop", check=False)

    # conda-forge's build does not know its own release number.
    release = next(Path(sys.prefix).glob("conda-meta/llama.cpp-*.json")).name.split("-")[1]
    tools = "renders" if properties["chat_template_caps"]["supports_tools"] else "drops"
    print(f"{version}, llama.cpp {release}, {asked.model} at Q8_0, whose template {tools} tools.")
    print(f"Threads: {asked.threads}. Seed: {asked.seed}.\n\n{table(steps, run)}\n")
    print(f"Decisions: {len(session.decisions)}, in {time.monotonic() - began:.0f} seconds, until {ending}.")
    if not any(RESULT in step.endings for step in steps.values()):
        session.faults.append("No role gave a result.")
    if session.faults:
        sys.exit("\n".join(session.faults))


if __name__ == "__main__":
    main()
