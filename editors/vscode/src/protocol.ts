// The parts of docs/protocol.md that this client uses.
import { NotificationType, RequestType } from "vscode-languageclient/node";

export const START = "socratic.start";
export const NEXT = "socratic.next";
export const ACT = "socratic.act";

export interface RunId {
  root: string;
  run: string;
}

export interface Action extends RunId {
  kind: string;
  subject: string;
  title: string;
  prompt?: { prompt: string; optional: boolean };
  text?: string;
}

export interface Item {
  code: string;
  severity: "error" | "warning" | "information";
  message: string;
  file: string;
  line: number;
  column: number;
}

export interface Run {
  name: string;
  workflow: string;
  status: string;
  running: boolean;
  finished: boolean;
  root: string;
  file: string;
  uri: string;
  pending: Item[];
  actions: Action[];
}

export interface TextPrompt {
  question: string;
  placeholder?: string;
}

export interface Start {
  command: string;
  title: string;
  help: string;
  input: { kind: "files" } | { kind: "text" | "text-or-file" | "issues"; prompt: TextPrompt };
  choice?: { prompt: string; options: { value: string; description: string }[] };
}

export interface Invocation {
  command: string;
  choice?: string;
  text?: string;
  current?: string;
}

export interface FileChange {
  file: string;
  uri: string;
  before: string | null;
  after: string | null;
}

export interface Done extends RunId {
  notice?: string;
  changes?: FileChange[];
}

export interface News extends RunId {
  text: string;
  step?: string;
  location?: { uri: string };
}

export const RUNS = new RequestType<object, { runs: Run[] }, void>("socratic/runs");
export const STARTS = new RequestType<object, { starts: Start[] }, void>("socratic/starts");
export const RUNS_CHANGED = new NotificationType<object>("socratic/runsChanged");
export const NOTICE = new NotificationType<News>("socratic/notice");
export const ACTIVITY = new NotificationType<News>("socratic/activity");

export function idOf(run: Run): RunId {
  return { root: run.root, run: run.name };
}

/** What a run stands still for. The server lists that first. */
export function waitingOn(run: Run): Item | undefined {
  return run.running || run.finished ? undefined : run.pending[0];
}
