// A run's changes in VS Code's own diff view.
import { createHash } from "node:crypto";
import * as vscode from "vscode";
import type { FileChange } from "./protocol";

const SCHEME = "socratic-diff";
const textsByDigest = new Map<string, string>();

function side(file: string, text: string | null): vscode.Uri | undefined {
  if (text === null) return undefined;
  const digest = createHash("sha256").update(text).digest("hex");
  textsByDigest.set(digest, text);
  return vscode.Uri.from({ scheme: SCHEME, path: `/${file}`, query: digest });
}

export function provideDiffSides(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: (uri) => textsByDigest.get(uri.query),
  });
}

export async function showDiff(run: string, changes: FileChange[]): Promise<void> {
  const rows = changes.map(({ file, uri, before, after }) => [vscode.Uri.parse(uri), side(file, before), side(file, after)]);
  await vscode.commands.executeCommand("vscode.changes", `Changes of ${run}`, rows);
}
