// Writes each type of requests.ts as a JSON Schema that allows no other field, for the stand-in servers.

import { mkdirSync, writeFileSync } from "node:fs";
import { createGenerator } from "ts-json-schema-generator";

const folder = "node_modules/.schemas";
const generator = createGenerator({ path: "requests.ts", tsconfig: "tsconfig.json", jsDoc: "none", expose: "none" });

mkdirSync(folder, { recursive: true });
for (const type of ["Anthropic", "Vertex", "Chat", "Responses", "Groq", "OpenRouter", "Ollama", "Gemini"]) {
  writeFileSync(`${folder}/${type}.json`, JSON.stringify(generator.createSchema(type)));
}
