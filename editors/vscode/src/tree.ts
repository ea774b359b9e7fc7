// The Runs view: each run with its phase, and under it what is pending.
import { posix } from "node:path";
import * as vscode from "vscode";
import { type Item, type Run, waitingOn } from "./protocol";
import { headline } from "./text";

export const OPEN_NODE = "socratic.openNode";

export interface Node {
  run: Run;
  item?: Item;
}

const ICONS: Partial<Record<string, string>> = { question: "question", gate: "law", running: "loading~spin", paused: "debug-pause" };
const SEVERITIES = {
  error: { icon: "error", color: "problemsErrorIcon.foreground" },
  warning: { icon: "warning", color: "problemsWarningIcon.foreground" },
  information: { icon: "info", color: "problemsInfoIcon.foreground" },
};

function runRow(run: Run): vscode.TreeItem {
  const { None, Expanded } = vscode.TreeItemCollapsibleState;
  const row = new vscode.TreeItem(run.name, run.pending.length > 0 ? Expanded : None);
  // A row keeps its state for as long as its id, and one that gains items should open.
  row.id = `${run.uri} ${String(row.collapsibleState)}`;
  row.description = run.status;
  row.tooltip = `${run.workflow}: ${run.status}\n${posix.join(run.root, run.file)}`;
  row.iconPath = new vscode.ThemeIcon(run.finished ? "pass" : "comment-discussion");
  row.contextValue = run.running ? "running" : "still";
  return row;
}

function itemRow({ code, severity, message }: Item): vscode.TreeItem {
  const { icon, color } = SEVERITIES[severity];
  const row = new vscode.TreeItem(headline(message));
  row.tooltip = message;
  row.iconPath = new vscode.ThemeIcon(ICONS[code] ?? icon, new vscode.ThemeColor(color));
  return row;
}

function appearance(runs: Run[]): string {
  return JSON.stringify(runs.map(({ uri, status, running, finished, pending }) => [uri, status, running, finished, pending]));
}

function startOf(item: Item, document: vscode.TextDocument): vscode.Range {
  const line = document.lineAt(Math.min(item.line, document.lineCount) - 1);
  const before = Array.from(line.text).slice(0, item.column - 1);
  const start = line.range.start.translate(0, before.join("").length);
  return new vscode.Range(start, start);
}

export async function openNode({ run, item }: Node): Promise<void> {
  // From the run's URI, which is spelt as the workspace is, while `root` has its links resolved.
  const uri = vscode.Uri.joinPath(vscode.Uri.parse(run.uri), posix.relative(run.file, item?.file ?? run.file));
  const document = await vscode.workspace.openTextDocument(uri);
  await vscode.window.showTextDocument(document, { selection: item && startOf(item, document) });
}

export class RunsTree implements vscode.TreeDataProvider<Node> {
  private runs: Run[] = [];
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view = vscode.window.createTreeView("socratic.runs", { treeDataProvider: this });

  show(runs: Run[]): void {
    // VS Code fails a click on a row that it is redrawing, so redraw only for a visible change.
    if (appearance(runs) === appearance(this.runs)) return;
    this.runs = runs;
    const waiting = runs.filter(waitingOn).length;
    this.view.badge = { value: waiting, tooltip: `${waiting} waiting for you` };
    this.changed.fire(undefined);
  }

  getChildren(parent?: Node): Node[] {
    return parent ? parent.run.pending.map((item) => ({ run: parent.run, item })) : this.runs.map((run) => ({ run }));
  }

  getTreeItem(node: Node): vscode.TreeItem {
    const row = node.item ? itemRow(node.item) : runRow(node.run);
    row.command = { command: OPEN_NODE, title: "Open", arguments: [node] };
    return row;
  }
}
