// Wires the views and commands to the server.
import * as vscode from "vscode";
import { chooseAction, runServerCommand } from "./actions";
import { provideDiffSides } from "./diff";
import { Keys } from "./keys";
import { showNotice } from "./notices";
import { idOf, NEXT } from "./protocol";
import { applyAndSave, saveDaemonChanges } from "./saving";
import { Server } from "./server";
import { starters } from "./starters";
import { OPEN_STATUS, Status } from "./status";
import { messageOf, plain } from "./text";
import { type Node, OPEN_NODE, openNode, RunsTree } from "./tree";

let active: Server | undefined;

async function showingErrors(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    void vscode.window.showErrorMessage(plain(messageOf(error)));
  }
}

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Socratic", { log: true });
  const keys = new Keys(context.secrets);
  const tree = new RunsTree();
  const status = new Status();

  const refresh = async (): Promise<void> => {
    const runs = await server.runs().catch(() => []);
    tree.show(runs);
    status.show(runs);
  };
  const server: Server = new Server(context.extensionUri, keys, log, {
    runsChanged: () => void refresh(),
    notice: (news) => void showNotice(news),
    middleware: {
      executeCommand: (command, [argument]) => showingErrors(() => runServerCommand(server, command, argument)),
      workspace: { handleApplyEdit: applyAndSave },
    },
  });

  const commands: Record<string, (node?: Node) => unknown> = {
    ...starters(server),
    "socratic.answerQuestion": () => chooseAction(server, undefined, "answer"),
    "socratic.chooseAction": (node) => chooseAction(server, node?.run),
    "socratic.goToWaiting": () => server.execute(NEXT),
    "socratic.showDiff": () => chooseAction(server, undefined, "diff"),
    "socratic.cancelStep": (node) => chooseAction(server, node?.run, "cancel"),
    "socratic.showLog": () => log.show(true),
    "socratic.setKey": () => keys.set(),
    "socratic.removeKey": () => keys.remove(),
    "socratic.reconnect": () => server.connect(),
    [OPEN_STATUS]: () => server.execute(NEXT, status.run && idOf(status.run)),
    [OPEN_NODE]: (node) => node && openNode(node),
  };

  context.subscriptions.push(
    log,
    tree.view,
    status.item,
    provideDiffSides(),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(name, (node?: Node) => showingErrors(() => run(node))),
    ),
    vscode.window.onDidChangeActiveTextEditor(saveDaemonChanges),
    context.secrets.onDidChange(() => server.connect()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.connect()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("socratic.path")) server.connect();
    }),
  );
  active = server;
  server.connect();
}

export async function deactivate(): Promise<void> {
  await active?.disconnect();
}
