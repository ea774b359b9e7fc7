// Takes the server's actions: picks one, asks for its text, and shows what comes of it.
import * as vscode from "vscode";
import { showDiff } from "./diff";
import { ACT, type Action, type Run } from "./protocol";
import type { Server } from "./server";
import { plain } from "./text";

interface Choice extends vscode.QuickPickItem {
  action: Action;
}

/** Text that the server refused, so that it need not be typed again. */
const refusedTexts = new Map<string, string>();

/** Asks for text and sends it. Escape sends nothing. */
export async function askAndSend(purpose: string, box: vscode.InputBoxOptions, send: (text: string) => Promise<void>): Promise<void> {
  const text = await vscode.window.showInputBox({ ...box, value: refusedTexts.get(purpose) ?? box.value, ignoreFocusOut: true });
  if (text === undefined) return;
  refusedTexts.set(purpose, text);
  await send(text);
  refusedTexts.delete(purpose);
}

export async function execute(server: Server, command: string, argument: unknown): Promise<void> {
  const { run, notice, changes } = await server.execute(command, argument);
  if (notice) void vscode.window.showInformationMessage(plain(`${run}: ${notice}`));
  if (changes) await showDiff(run, changes);
}

async function take(server: Server, action: Action): Promise<void> {
  if (!action.prompt) return execute(server, ACT, action);
  const box = {
    title: plain(action.title),
    prompt: plain(action.prompt.prompt),
    placeHolder: action.prompt.optional ? "Optional" : "Leave this empty to write in the document instead",
  };
  const purpose = JSON.stringify([action.root, action.run, action.kind, action.subject]);
  return askAndSend(purpose, box, (text) => execute(server, ACT, { ...action, text }));
}

/** Runs one of the server's commands, as a code action or a code lens names it. */
export function runServerCommand(server: Server, command: string, argument: unknown): Promise<void> {
  return command === ACT ? take(server, argument as Action) : execute(server, command, argument);
}

/** Offers the actions of one run or of all. With a `kind`, only those, and a single one is taken at once. */
export async function chooseAction(server: Server, only?: Run, kind?: string): Promise<void> {
  const runs = (await server.runs()).filter((run) => !only || run.uri === only.uri);
  const choices = runs.flatMap((run): Choice[] =>
    run.actions
      .filter((action) => !kind || action.kind === kind)
      .map((action) => ({ label: plain(action.title), description: plain(run.name), action })),
  );
  if (choices.length === 0) return void vscode.window.showInformationMessage("No run offers that now.");
  const options = { placeHolder: "Choose an action", matchOnDescription: true };
  const choice = kind && choices.length === 1 ? choices[0] : await vscode.window.showQuickPick(choices, options);
  if (choice) await take(server, choice.action);
}
