// Retakes docs/images/finding.png: `node --test tests/editors/screenshot.mjs`.
import path from "node:path";
import { test } from "node:test";
import { advanceTo, decide, NAME } from "./stages.mjs";
import { VsCode } from "./vscode.mjs";
import { repository, World } from "./world.mjs";

const settings = {
  "breadcrumbs.enabled": false,
  "editor.hover.above": false,
  "editor.minimap.enabled": false,
  "editor.occurrencesHighlight": "off",
  "editor.stickyScroll.enabled": false,
  "workbench.colorTheme": "Dark Modern",
};

test("the plan at its gate, with a finding", async (t) => {
  const world = await World.make(t);
  await advanceTo(world, "plan");
  await decide(world, "critic", NAME);
  const code = await VsCode.open(world, { settings, viewport: { width: 1200, height: 640 } });
  await code.goTo("An order of 49.99");
  await code.seesUnderlined("An order of exactly 50.00 ships free.");
  await code.sees("lenses", "Confirm plan");
  for (let line = 0; line < 11; line++) await code.press("Control+ArrowDown");
  await code.command("Show or Focus Hover");
  await code.sees("hover", "An order of 49.99");
  await code.page.screenshot({ path: path.join(repository, "docs/images/finding.png") });
});
