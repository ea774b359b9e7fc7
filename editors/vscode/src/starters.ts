// The commands that start a run. The server describes them, and makes their requests.
import * as vscode from "vscode";
import { askAndSend, execute } from "./actions";
import { type Invocation, START, type Start } from "./protocol";
import type { Server } from "./server";

/** The commands of package.json that stand for one of the server's. */
const ALIASES = {
  "socratic.startSession": "start",
  "socratic.reviewDocument": "review",
  "socratic.startDialectic": "dialectic",
  "socratic.runPlan": "run",
  "socratic.startInterview": "interview",
  "socratic.planIssues": "planning",
  "socratic.buildIssues": "building",
};

/** The current file, if it is in the workspace. */
function currentFile(): vscode.Uri | undefined {
  const uri = vscode.window.activeTextEditor?.document.uri;
  return uri && vscode.workspace.getWorkspaceFolder(uri) ? uri : undefined;
}

/** Without text, the command takes the current file. */
async function send(server: Server, invocation: Invocation): Promise<void> {
  const file = currentFile();
  if (!invocation.text && !file) throw new Error("Open a file of this workspace first.");
  await execute(server, START, { uri: file?.toString(), invocation: { ...invocation, current: file?.fsPath } });
}

async function pickChoice({ prompt, options }: NonNullable<Start["choice"]>): Promise<string | undefined> {
  const items = options.map(({ value, description }) => ({ label: value, description }));
  return (await vscode.window.showQuickPick(items, { placeHolder: prompt }))?.label;
}

function checkIssueNumbers(text: string): string | undefined {
  return /^[#\d\s,]*$/.test(text) ? undefined : "Give numbers, such as 12 13.";
}

async function run(server: Server, start: Start): Promise<void> {
  const { command, input } = start;
  const choice = start.choice && (await pickChoice(start.choice));
  if (start.choice && !choice) return;
  if (input.kind === "files") return send(server, { command, choice });

  const box = {
    title: choice ? `${start.title}: ${choice}` : start.title,
    prompt: input.prompt.question,
    placeHolder: input.prompt.placeholder,
    validateInput: input.kind === "issues" ? checkIssueNumbers : undefined,
  };
  await askAndSend(command, box, async (typed) => {
    const text = typed.trim();
    if (text || input.kind !== "text") await send(server, { command, choice, text });
  });
}

async function runNamed(server: Server, command: string): Promise<void> {
  const start = (await server.starts()).find((each) => each.command === command);
  if (!start) throw new Error(`This version of socratic has no command "${command}".`);
  await run(server, start);
}

async function pickAndRun(server: Server): Promise<void> {
  const items = (await server.starts()).map((start) => ({ label: start.title, description: start.help, start }));
  const picked = await vscode.window.showQuickPick(items, { placeHolder: "Choose a workflow", matchOnDescription: true });
  if (picked) await run(server, picked.start);
}

export function starters(server: Server): Record<string, () => Promise<void>> {
  const commands: Record<string, () => Promise<void>> = { "socratic.startWorkflow": () => pickAndRun(server) };
  for (const [id, command] of Object.entries(ALIASES)) commands[id] = () => runNamed(server, command);
  return commands;
}
