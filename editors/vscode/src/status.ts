// The status bar item: what waits for the user. Running steps are shown as the server's progress.
import * as vscode from "vscode";
import { idOf, NEXT, type Run, waitingOn } from "./protocol";
import { headline, plain } from "./text";

export function createStatusItem(): vscode.StatusBarItem {
  const status = vscode.window.createStatusBarItem("waiting", vscode.StatusBarAlignment.Left);
  status.name = "Socratic";
  return status;
}

export function showStatus(status: vscode.StatusBarItem, runs: Run[]): void {
  const [run, ...others] = runs.filter(waitingOn);
  const item = run && waitingOn(run);
  if (!item) {
    status.hide();
    return;
  }
  const more = others.length > 0 ? ` (+${others.length})` : "";
  status.text = `$(comment-discussion) ${plain(headline(`${run.name}: ${item.message}`, 60))}${more}`;
  status.tooltip = item.message;
  status.backgroundColor = item.severity === "error" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
  status.command = { command: NEXT, title: "Go to what is waiting", arguments: [idOf(run)] };
  status.show();
}
