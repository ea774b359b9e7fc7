// Builds the .vsix around the program that SOCRATIC_BIN names. Takes vsce's `--target PLATFORM` and `--out FILE`.
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";

const here = import.meta.dirname;
const { target, out } = parseArgs({ options: { target: { type: "string" }, out: { type: "string" } } }).values;
const program = (target ?? process.platform).startsWith("win32") ? "socratic.exe" : "socratic";
const binary = process.env.SOCRATIC_BIN ?? path.join(here, "../../target/release", program);
if (!fs.existsSync(binary)) {
  process.stderr.write(`There is no ${binary}. Run \`cargo build --release\`, or set SOCRATIC_BIN.\n`);
  process.exit(1);
}

/** The licences of the packages that went into the bundle. */
function licences(inputs) {
  const folders = new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const licence = (folder) => {
    const name = fs.readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    return `${path.basename(folder)}\n\n${fs.readFileSync(path.join(folder, name), "utf8")}`;
  };
  return [...folders].map((folder) => licence(path.join(here, folder))).join("\n\n");
}

const stage = fs.mkdtempSync(path.join(os.tmpdir(), "socratic-vsix-"));
try {
  for (const file of ["package.json", "README.md", "media", "../../LICENSE"]) {
    fs.cpSync(path.join(here, file), path.join(stage, path.basename(file)), { recursive: true });
  }
  fs.cpSync(fs.realpathSync(binary), path.join(stage, "bin", program));
  fs.chmodSync(path.join(stage, "bin", program), 0o755);
  const { metafile } = await build({
    absWorkingDir: here,
    entryPoints: ["src/extension.ts"],
    outdir: path.join(stage, "dist"),
    bundle: true,
    minify: true,
    metafile: true,
    platform: "node",
    target: "node20",
    external: ["vscode"],
  });
  fs.writeFileSync(path.join(stage, "dist/licences.txt"), licences(Object.keys(metafile.inputs)));
  const packagePath = path.resolve(out ?? here);
  await createVSIX({ cwd: stage, packagePath, target, dependencies: false, allowMissingRepository: true });
} finally {
  fs.rmSync(stage, { recursive: true, force: true });
}
