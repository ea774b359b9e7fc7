// What docs/other-editors.md promises.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { test } from "node:test";
import { advanceTo, decide, FIRST_QUESTION, SESSION } from "./stages.mjs";
import { Terminal } from "./terminal.mjs";
import { binary, repository, requirePrograms, until, World } from "./world.mjs";

const SETTINGS = "../home/.config/socratic/config.toml";

test("Emacs answers a question with the documented recipe", async (t) => {
  requirePrograms("emacs", "tmux");
  const world = await World.make(t);
  const [, recipe] = /```elisp\n([^]*?)```/.exec(world.read(path.join(repository, "docs/other-editors.md")));
  world.write("../home/.emacs.d/init.el", recipe);
  // Compiling Emacs's own libraries in the background would outlast the test.
  world.write("../home/.emacs.d/early-init.el", "(setq native-comp-deferred-compilation nil inhibit-startup-screen t)");
  await advanceTo(world, "question");
  const emacs = new Terminal(world, "emacs", "-nw", SESSION);
  await emacs.sees("Flymake[0 1]");
  emacs.press("M-x");
  emacs.enter("flymake-goto-next-error");
  await emacs.sees(`socratic [question]: ${FIRST_QUESTION}`);

  emacs.press("C-s");
  emacs.enter("Answer:");
  emacs.press("C-e");
  emacs.type(" Every customer.");
  emacs.press("M-x");
  emacs.enter("eglot-code-actions");
  await emacs.sees("Pick an action (default Submit answer to Q1)");
  emacs.press("Enter");
  await emacs.sees("Product answer (Q1): Every customer.");
  await emacs.sees("**Question (E1):**");
  emacs.press("C-x", "C-s");
  await emacs.until("the save", () => world.read(SESSION).includes("**Question (E1):**"));
});

test("a daemon in the foreground takes the key from its client, and ends when told to", async (t) => {
  const world = await World.make(t);
  world.write(SETTINGS, `${world.read(SETTINGS)}api_key_env = "SHOP_KEY"\n`);
  const service = spawn(binary, ["daemon", "run"], { env: world.env, stdio: "ignore" });
  const ended = once(service, "exit");
  world.atEnd(() => service.kill());
  const daemon = async () => JSON.parse((await world.socratic("daemon", "status", "--json")).stdout);
  await until("the service", async () => (await daemon()).running);

  world.env.SHOP_KEY = "only-in-the-client";
  await advanceTo(world, "question");
  assert.equal((await world.status()).pending[0].code, "question");
  assert.equal((await daemon()).pid, service.pid);

  delete world.env.SHOP_KEY;
  const keyless = await world.socratic("answer", (await world.status()).name, "Every customer.");
  assert.match(keyless.stdout + keyless.stderr, /SHOP_KEY/);

  await decide(world, "daemon", "stop");
  assert.deepEqual(await ended, [0, null]);
});
