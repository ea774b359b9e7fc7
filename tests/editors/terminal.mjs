// A program on a terminal of its own, driven by real keys through tmux.
import { execFileSync, spawnSync } from "node:child_process";
import path from "node:path";
import { until } from "./world.mjs";

const SIZE = ["-x", "150", "-y", "50"];
// Without these, tmux drops curly underlines and holds Escape back.
const SETTINGS = "set -g default-terminal tmux-256color\nset -s escape-time 0\nset -g status off\n";
const STYLE = new RegExp(`${String.fromCharCode(27)}\\[([\\d;:]*)m`);

let terminals = 0;

/** Whether text is underlined after a style sequence, given whether it was before. */
function underlinedAfter(sequence, was) {
  const codes = sequence.replace(/\b[345]8;(5;\d+|2;\d+;\d+;\d+)/g, "colour").split(";");
  const last = codes.findLast((code) => /^(0?|24|4(:\d)?)$/.test(code));
  return last === undefined ? was : last.startsWith("4") && last !== "4:0";
}

export class Terminal {
  #socket;

  constructor(world, program, ...words) {
    this.world = world;
    this.#socket = path.join(world.folder, `tmux-${++terminals}`);
    world.write("../tmux.conf", SETTINGS);
    this.#tmux("-f", world.path("../tmux.conf"), "new-session", "-d", ...SIZE, "env", program, ...words);
    world.atEnd(() => this.#quietly("kill-server"));
  }

  #tmux(...words) {
    const options = { cwd: this.world.project, env: this.world.env, encoding: "utf8" };
    return execFileSync("tmux", ["-u", "-S", this.#socket, ...words], options);
  }

  #quietly(command) {
    return spawnSync("tmux", ["-S", this.#socket, command], { env: this.world.env }).status === 0;
  }

  /** Keys by their tmux names, such as `Enter` or `C-w`. */
  press(...keys) {
    this.#tmux("send-keys", ...keys);
  }

  type(text) {
    this.#tmux("send-keys", "-l", "--", text.replace(/;$/, "\\;"));
  }

  enter(line) {
    this.type(line);
    this.press("Enter");
  }

  /** Neovim and Helix both have a `:` line. */
  command(line) {
    this.enter(`:${line}`);
  }

  screen(...flags) {
    return this.#tmux("capture-pane", "-p", ...flags);
  }

  /** Each stretch of underlined text on the screen. */
  underlined() {
    let [marked, isOn] = ["", false];
    for (const [index, piece] of this.screen("-e").split(STYLE).entries()) {
      if (index % 2 === 1) isOn = underlinedAfter(piece, isOn);
      else if (piece) marked += isOn ? piece : "\n";
    }
    return marked.split("\n").filter((stretch) => stretch.trim());
  }

  /** Like the `until` of world.mjs, with the screen in its error. */
  until(what, look) {
    return until(what, look, () => this.screen());
  }

  /** Waits for a text or a pattern on the screen, and returns the pattern's match. */
  sees(wanted) {
    return this.until(wanted, () => this.#find(wanted));
  }

  loses(unwanted) {
    return this.until(`the end of ${unwanted}`, () => !this.#find(unwanted));
  }

  underlines(words) {
    return this.until(`an underline on just "${words}"`, () => this.underlined().includes(words));
  }

  exits() {
    return this.until("the program to exit", () => !this.#quietly("has-session"));
  }

  #find(wanted) {
    return typeof wanted === "string" ? this.screen().includes(wanted) : wanted.exec(this.screen());
  }
}
