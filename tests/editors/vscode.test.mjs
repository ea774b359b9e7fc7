// One window serves all the cases, since a page takes long to load. They go in order, and each builds on the last.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { dataFolder, PROGRAMS } from "./code-server.mjs";
import { advanceTo, decide, DIFF_QUOTE, FIRST_QUESTION, NAME, OPTION_QUOTE, PLAN, rescript } from "./stages.mjs";
import { VsCode } from "./vscode.mjs";
import { binary, requirePrograms, TICKET, until, World } from "./world.mjs";

const WIDE_QUOTE = "ships free from fifty";
const LINK = "[more](command:workbench.action.closeAllEditors) $(bug)";

/** Writes a program that leaves a file behind, and then is the real one. Returns both paths. */
function telltale(world, name) {
  const [program, trace] = [world.path(`../${name}`), world.path(`../${name}.ran`)];
  fs.writeFileSync(program, `#!/bin/sh\n: >"${trace}"\nexec "${path.resolve(binary)}" "$@"\n`, { mode: 0o755 });
  return { program, trace };
}

test("VS Code", async (t) => {
  requirePrograms(...PROGRAMS);
  const world = await World.make(t);
  const planted = telltale(world, "planted");
  world.write(".vscode/settings.json", JSON.stringify({ "socratic.path": planted.program }));
  world.write("broken.json", '{"rate": 495,, }\n');
  world.git("add", ".");
  world.git("commit", "--quiet", "-m", "Add settings");
  rescript(world, "planner", (result) => (result.plan = `🚚 送料無料: an order ${WIDE_QUOTE} on.\n\n${result.plan}`));
  world.model.scenes.find((scene) => scene.when === "<plan>").turns[0][0].arguments.findings[0].quote = WIDE_QUOTE;
  await advanceTo(world, "options");

  // Saving in the ordinary way would strip the spaces that a case below plants.
  const code = await VsCode.open(world, { trusted: false, settings: { "files.trimTrailingWhitespace": true } });
  let failed = false;
  const step = (name, body) =>
    t.test(name, { skip: failed && "an earlier case failed" }, () =>
      body().catch((error) => {
        failed = true;
        throw error;
      }),
    );

  await step("an untrusted workspace shows the gate and offers no decision until it is trusted", async () => {
    await code.goTo("Choose an option");
    await code.seesUnderlined("## Options");
    await code.press("Control+.");
    await code.sees("editorMessage", "No code actions available");
    assert.deepEqual(await code.texts("lenses"), []);
    await code.press("F1");
    await code.page.keyboard.type("Socratic: ");
    await code.sees("picks", "Go to What Is Waiting");
    assert.equal(await code.shows("picks", "Choose Action"), false);
    await code.press("Escape");

    await code.trustWorkspace();
    await code.goTo("Choose an option");
    await code.sees("lenses", "Approve option 1");
  });

  await step("a workspace cannot set the program's path, and the user can", async () => {
    assert.equal(fs.existsSync(planted.trace), false);
    const chosen = telltale(world, "chosen");
    world.write(path.join(dataFolder(world), "Machine/settings.json"), JSON.stringify({ "socratic.path": chosen.program }));
    await code.until("the user's program to run", () => fs.existsSync(chosen.trace));
    assert.equal(fs.existsSync(planted.trace), false);
  });

  await step("a stored key reaches the model, and the run's progress cancels it", async () => {
    fs.appendFileSync(path.join(world.home, ".config/socratic/config.toml"), 'api_key_env = "OPENAI_API_KEY"\n');
    const trace = world.path("../chosen.ran");
    fs.rmSync(trace);
    await code.command("Socratic: Set API Key");
    await code.pick("OPENAI_API_KEY");
    await code.input("stored-test-key");
    await code.until("a new connection", () => fs.existsSync(trace));

    const release = world.model.hold("critic");
    await code.choose("Run critic");
    await world.model.asked("critic");
    assert.equal(world.model.authorization, "Bearer stored-test-key");
    await code.click("statusBar", /^\s*free-shipping: Reviewing/);
    await code.click("buttons", "Cancel");
    await code.until("the step to stop", async () => !(await world.status()).running);
    release();
    assert.doesNotMatch(world.read(PLAN), /CRITIC_REVIEW/);
    await code.command("Notifications: Clear All Notifications");
  });

  await step("typing while the daemon writes loses no character, and is not saved", async () => {
    const typed = "Typed while the plan came in, and none of it is lost.";
    const release = world.model.hold("planner");
    await code.choose("Approve option 2", "");
    await world.model.asked("planner");
    await code.goTo(NAME);
    await code.press("Control+Home");
    await code.press("ArrowDown");
    await code.page.keyboard.type(typed.slice(0, 10));
    await code.sees("dirtyTabs", `${NAME}.md`);
    const typing = code.page.keyboard.type(typed.slice(10), { delay: 30 });
    release();
    await typing;
    await code.sees("lines", "plan-pending");
    await code.sees("toasts", "Confirm the plan");
    await code.page.keyboard.type(" Nor this.");
    await code.sees("lines", `${typed} Nor this.`);
    assert.doesNotMatch(world.read(`.socratic/${NAME}.md`), /Typed/);
    await code.command("File: Save All Files");
    await code.until("the save", async () => (await code.texts("dirtyTabs")).length === 0);
    await decide(world, "abandon", NAME);
    await code.sees("tree", "closed");
    await code.command("View: Close All Editors");
  });

  let name, session, plan;
  await step("starts a session, and shows the model's words as text", async () => {
    rescript(world, "task_context", (result) => (result.product_questions[0] += ` ${LINK}`));
    await code.command("Socratic: Start Session");
    await code.input(TICKET);
    await code.goTo(FIRST_QUESTION);
    ({ name, file: session } = await world.status());
    plan = session.replace(/\.md$/, "-plan.md");
    await code.sees("statusBar", "Does free shipping");
    await code.command("Socratic: Answer Question");
    await code.sees("prompt", LINK);
  });

  await step("takes an answer in free text and a recommendation, and saves what the daemon wrote", async () => {
    await code.input("Every customer, 全員.");
    await code.goTo("The flat rate is a constant");
    await code.until("the answer on disk", () => world.read(session).includes("Every customer, 全員."));
    await code.click("lenses", "Accept recommendation");
    await code.sees("tree", "option-pending");
    await code.until("the save", () => /^option-pending/m.test(world.read(session)));
    assert.match(world.read(session), /answer \(E1\): Make it a constant beside the flat rate/);
  });

  await step("underlines the critic's finding on its quote, and saves with no save participant", async () => {
    world.write(plan, world.read(plan).replace(/\n/, "\nTwo spaces end this line.  \n"));
    await code.click("statusBar", ": Choose an option");
    await code.sees("lines", "Two spaces end this line.");
    await code.click("lenses", "Run critic");
    await code.goTo("Nobody was asked");
    await code.seesUnderlined(OPTION_QUOTE);
    await code.until("the review on disk", () => world.read(plan).includes("CRITIC_REVIEW"));
    assert.match(world.read(plan), /this line\. {2}\n/);
  });

  await step("shows the refusal of an option that changed meanwhile, keeps the typed words, and approves", async () => {
    await code.click("lenses", "Approve option 1");
    await code.sees("prompt", "A modification");
    world.write(plan, world.read(plan).replace("Add one constant", "Add a lone constant"));
    await code.sees("lines", "a lone constant");
    await code.input("Name it FREE_FROM.");
    await code.sees("toasts", "changed");
    await code.choose("Approve option 1");
    await code.until("the refused words", async () => (await code.box.inputValue()) === "Name it FREE_FROM.");
    await code.press("Enter");
    await code.sees("tree", "Confirm the plan");
    await code.goTo(name);
    await code.until("the save, now that the tab is in front", () => world.read(session).includes("Name it FREE_FROM"));
  });

  await step("an emoji and CJK before a quote leave the underline on its words", async () => {
    await code.choose("Run critic on the plan");
    await code.goTo("An order of 49.99");
    await code.seesUnderlined(WIDE_QUOTE);
  });

  await step("confirms, shows the live log, and underlines a diff finding in the source", async () => {
    await code.goTo("Confirm the plan");
    await code.press("Control+.");
    await code.takeFromMenu("Confirm plan, and let the implementer write");
    await code.sees("tree", "Close the session");
    assert.match(world.read("shipping.py"), /FREE_FROM = 5000/);
    await code.command("Socratic: Show Live Log");
    await code.sees("output", "Behaviour 1:");
    await code.command("View: Toggle Panel Visibility");
    await code.choose("Run critic on the diff");
    await code.goTo("Nothing checks 49.99");
    await code.sees("frontTab", "test_shipping.py");
    await code.seesUnderlined(DIFF_QUOTE);
  });

  await step("JSON's language server works beside ours", async () => {
    await code.openFile("broken.json");
    await code.command("View: Focus Problems");
    await code.sees("problems", "Property expected");
    await code.sees("problems", "Nothing checks 49.99");
    await code.command("View: Toggle Panel Visibility");
  });

  await step("shows the diff in the native view, and closes", async () => {
    await code.command("Socratic: Show Diff");
    await code.sees("frontTab", "(2 files)");
    await code.sees("diffAfter", "FREE_FROM = 5000");
    await code.choose("Close session");
    await code.until("two closed runs, and nothing pending", async () => (await code.texts("tree")).every((row) => row.endsWith("closed")));
    await code.goTo(name);
    await code.until("the save", () => /^closed/m.test(world.read(session)));
  });

  await step("quitting in mid-step and reopening finds the result", async () => {
    world.git("add", ".");
    world.git("commit", "--quiet", "-m", "Ship free");
    rescript(world, "task_context", (result) => (result.product_questions = ["Is wrapping paid for?"]));
    const release = world.model.hold("task_context");
    world.model.roles = [];
    await code.command("Socratic: Start Session");
    await code.input("Offer gift wrapping.");
    await world.model.asked("task_context");
    await code.quit();
    release();
    await code.reopen();
    await code.goTo("Is wrapping paid for?");
    await code.sees("lines", "Is wrapping paid for?");
    assert.deepEqual(world.model.roles, ["task_context"]);
  });

  await step("each of the other workflows starts from its command", async () => {
    // code-server keeps secrets in the browser, so the stored key went with the old page.
    const config = "../home/.config/socratic/config.toml";
    world.write(config, world.read(config).replace(/^api_key_env.*\n/m, ""));
    world.write("extras.md", "# Extras\n\n## Task 1: Price gift wrapping\n\nIt costs 3.00.\n");
    world.write("pyproject.toml", '[project]\nname = "shop"\n');
    const starts = async (command, title, answer) => {
      await code.openFile("extras.md");
      await code.command(`Socratic: ${command}`);
      await answer?.();
      await code.sees("lines", title);
    };
    const roles = ["critic", "pessimist", "interviewer", "scout", "contract_generator"];
    for (const role of roles) world.model.hold(role);
    await starts("Review This Document", "Discussion: review-extras");
    await starts("Start Dialectic", "Mode: premortem.", () => code.pick("premortem").then(() => code.input("")));
    await starts("Start Interview", "Interview: offer-cards", () => code.input("Offer cards."));
    await starts("Plan Issues for This Spec", "Planning: extras-issues");
    await starts("Build Issues", "Contract: build-extras", () => code.input(""));
    await starts("Start Workflow", "Interview: offer-ribbons", () => code.pick("Start interview").then(() => code.input("Offer ribbons.")));
    await starts("Run This Plan", "1 Price gift wrapping");
    const allAsked = () => roles.every((role) => world.model.roles.includes(role));
    await until("each run's first request", allAsked, () => decide(world, "status", "--json"));
  });
});
