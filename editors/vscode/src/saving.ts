// Saves a document that only the daemon has changed, and keeps formatters off it: they would change a gate's text.
import * as vscode from "vscode";
import { TextDocumentEdit, type WorkspaceMiddleware } from "vscode-languageclient/node";

const PARTICIPANTS = ["editor.formatOnSave", "files.trimTrailingWhitespace", "files.trimFinalNewlines", "files.insertFinalNewline"];

/** The version at which a document's unsaved changes were all the daemon's. */
const daemonVersions = new WeakMap<vscode.TextDocument, number>();

function hasOnlyDaemonChanges(document: vscode.TextDocument): boolean {
  return daemonVersions.get(document) === document.version;
}

function savingMayChange(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const codeActions = Object.keys(settings.get<object | null>("editor.codeActionsOnSave") ?? {});
  return codeActions.length > 0 || PARTICIPANTS.some((name) => settings.get<boolean>(name));
}

function isInFront(document: vscode.TextDocument): boolean {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return input instanceof vscode.TabInputText && input.uri.toString() === document.uri.toString();
}

/** VS Code skips save participants only for the tab in front, so another may have to wait until it gets there. */
export async function saveDaemonChanges(): Promise<void> {
  for (const document of vscode.workspace.textDocuments) {
    if (!document.isDirty || !hasOnlyDaemonChanges(document)) continue;
    if (!savingMayChange(document)) await document.save();
    else if (isInFront(document)) await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  }
}

export const applyAndSave: WorkspaceMiddleware["handleApplyEdit"] = async (params, next) => {
  const change = params.edit.documentChanges?.[0];
  const uri = TextDocumentEdit.is(change) ? vscode.Uri.parse(change.textDocument.uri).toString() : undefined;
  const document = vscode.workspace.textDocuments.find((each) => each.uri.toString() === uri);
  const untypedVersion = document && (!document.isDirty || hasOnlyDaemonChanges(document)) ? document.version : undefined;
  const result = await next(params, new vscode.CancellationTokenSource().token);
  if (document && untypedVersion !== undefined && "applied" in result && result.applied) {
    daemonVersions.set(document, untypedVersion + 1);
    await saveDaemonChanges();
  }
  return result;
};
