// News of a run. It never moves the focus, and nothing opens until the user asks.
import * as vscode from "vscode";
import { NEXT, type News } from "./protocol";
import { headline, plain } from "./text";

const GLANCE_MS = 8000;

function isOnScreen(uri: string): boolean {
  const wanted = vscode.Uri.parse(uri).toString();
  return vscode.window.visibleTextEditors.some((editor) => editor.document.uri.toString() === wanted);
}

export async function showNotice({ root, run, text, location }: News): Promise<void> {
  if (location && isOnScreen(location.uri)) {
    // A toast would cover the very text that is to be read.
    vscode.window.setStatusBarMessage(plain(headline(text, 60)), GLANCE_MS);
    return;
  }
  const chosen = await vscode.window.showInformationMessage(plain(`${run}: ${text}`), ...(location ? ["Open"] : []));
  if (chosen) await vscode.commands.executeCommand(NEXT, { root, run });
}
