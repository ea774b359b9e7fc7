// The commands that start a run.
import { existsSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { askAndSend, execute } from "./actions";
import { START } from "./protocol";
import type { Server } from "./server";

const MODES = [
  { label: "review", description: "Find what is wrong" },
  { label: "ideate", description: "Make and rank ideas" },
  { label: "tradeoff", description: "Compare options, given as A vs B" },
  { label: "premortem", description: "Ask why it will have failed" },
];

/** The current file, if it is in the workspace, and its workspace folder. */
function current(): { uri: vscode.Uri; folder: string } | undefined {
  const uri = vscode.window.activeTextEditor?.document.uri;
  const folder = uri && vscode.workspace.getWorkspaceFolder(uri);
  return folder && { uri, folder: folder.uri.fsPath };
}

function projectAround(place: string): string | undefined {
  const parent = path.dirname(place);
  if (parent === place) return undefined;
  return [".socratic", ".git"].some((marker) => existsSync(path.join(parent, marker))) ? parent : projectAround(parent);
}

/** The current file as the server names it: from the project's root, which may be above the workspace. */
function currentFile(): { file: string; stem: string } {
  const open = current();
  if (!open) throw new Error("Open a file of this workspace first.");
  const { fsPath } = open.uri;
  return { file: path.relative(projectAround(fsPath) ?? open.folder, fsPath), stem: path.parse(fsPath).name };
}

export function starters(server: Server): Record<string, () => Promise<void>> {
  const start = (workflow: string, ticket: string, more: object = {}): Promise<void> =>
    execute(server, START, { workflow, ticket, uri: current()?.uri.toString(), ...more });

  const fromWords = (workflow: string, box: vscode.InputBoxOptions): Promise<void> =>
    askAndSend(workflow, box, async (ticket) => {
      if (ticket.trim()) await start(workflow, ticket);
    });

  return {
    "socratic.startSession": () =>
      fromWords("socratic", { title: "Start session", prompt: "What should change? A sentence or a pasted ticket will do." }),
    "socratic.startInterview": () => fromWords("interview", { title: "Start interview", prompt: "What is the idea? It may be vague." }),
    "socratic.reviewDocument": () => {
      const { file, stem } = currentFile();
      return start("dialogue", `review ${stem}`, { documents: [file] });
    },
    "socratic.runPlan": () => {
      const { file, stem } = currentFile();
      return start("tasks", `${stem} run`, { plan: file });
    },
    "socratic.planIssues": () => {
      const { file, stem } = currentFile();
      return start("planning", `${stem} issues`, { spec: file });
    },
    "socratic.startDialectic": async () => {
      const mode = (await vscode.window.showQuickPick(MODES, { placeHolder: "Choose a mode" }))?.label;
      if (!mode) return;
      const box = { title: `Dialectic: ${mode}`, prompt: "What is it about?", placeHolder: "Leave this empty for the current file" };
      await askAndSend("dialectic", box, (words) => {
        if (words.trim()) return start("dialectic", words, { mode });
        const { file, stem } = currentFile();
        return start("dialectic", `${mode} ${stem}`, { mode, files: [file] });
      });
    },
    "socratic.buildIssues": () => {
      const box = {
        title: "Build issues",
        prompt: "Which issues, by their numbers on GitHub?",
        placeHolder: "Leave this empty if the current file is the issue",
        validateInput: (words: string) => (/^[#\d\s,]*$/.test(words) ? undefined : "Give numbers, such as 12 13."),
      };
      return askAndSend("building", box, (words) => {
        const issues = words.match(/\d+/g);
        if (issues) return start("building", `build issue${issues[0]}`, { issues });
        const { file, stem } = currentFile();
        return start("building", `build ${stem}`, { issues: [file] });
      });
    },
  };
}
