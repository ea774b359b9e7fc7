const ZERO_WIDTH_SPACE = "\u200b";

/** Keeps VS Code from making a command link of `[a](command:b)`, or an icon of `$(a)`. */
export function plain(text: string): string {
  return text.replace(/([\]$])\(/g, `$1${ZERO_WIDTH_SPACE}(`);
}

export function headline(text: string, most = 200): string {
  const characters = Array.from(text.split("\n", 1)[0] ?? "");
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : characters.join("");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
