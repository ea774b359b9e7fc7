// The status bar item: what waits for the user. Running steps are shown as the server's progress.
import * as vscode from "vscode";
import { type Run, waitingOn } from "./protocol";
import { headline, plain } from "./text";

export const OPEN_STATUS = "socratic.openStatus";

export class Status {
  readonly item = vscode.window.createStatusBarItem("waiting", vscode.StatusBarAlignment.Left);
  /** The run that is shown. It is no argument of the command, since VS Code fails a click on replaced arguments. */
  run: Run | undefined;

  constructor() {
    this.item.name = "Socratic";
    this.item.command = OPEN_STATUS;
  }

  show(runs: Run[]): void {
    const [run, ...others] = runs.filter(waitingOn);
    const pending = run && waitingOn(run);
    this.run = run;
    if (!pending) {
      this.item.hide();
      return;
    }
    const more = others.length > 0 ? ` (+${others.length})` : "";
    const failed = pending.severity === "error";
    this.item.text = `$(comment-discussion) ${plain(headline(`${run.name}: ${pending.message}`, 60))}${more}`;
    this.item.tooltip = pending.message;
    this.item.backgroundColor = failed ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    this.item.show();
  }
}
