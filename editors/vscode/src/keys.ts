// API keys in SecretStorage, under the names of the variables that carry them to the server.
import * as vscode from "vscode";

const SECRET = "keys";
const USUAL = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];
const ANOTHER = "Another variable…";

async function askVariable(): Promise<string | undefined> {
  const title = "Set API key";
  const picked = await vscode.window.showQuickPick([...USUAL, ANOTHER], { title, placeHolder: "The provider's variable" });
  if (picked !== ANOTHER) return picked;
  return vscode.window.showInputBox({
    title,
    prompt: "The variable that api_key_env names in config.toml",
    validateInput: (name) => (/^[A-Za-z_]\w*$/.test(name) ? undefined : "Use letters, digits and underscores."),
  });
}

export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  async all(): Promise<Record<string, string>> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "{}") as Record<string, string>;
  }

  async set(): Promise<void> {
    const variable = await askVariable();
    if (!variable) return;
    const prompt = "Paste the key. It is kept in VS Code's secret storage.";
    const key = (await vscode.window.showInputBox({ title: variable, prompt, password: true, ignoreFocusOut: true }))?.trim();
    if (key) await this.store({ ...(await this.all()), [variable]: key }, `${variable} is stored.`);
  }

  async remove(): Promise<void> {
    const keys = await this.all();
    if (Object.keys(keys).length === 0) return void vscode.window.showInformationMessage("No key is stored.");
    const variable = await vscode.window.showQuickPick(Object.keys(keys), { title: "Remove API key" });
    const others = Object.entries(keys).filter(([name]) => name !== variable);
    if (variable) await this.store(Object.fromEntries(others), `${variable} is removed.`);
  }

  private async store(keys: Record<string, string>, news: string): Promise<void> {
    await this.secrets.store(SECRET, JSON.stringify(keys));
    void vscode.window.showInformationMessage(news);
  }
}
