// Shows a payload. JSON is indented token by token, because parsing it would round long numbers.

import { h } from "../dom.js";
import { number } from "../format.js";

const LONGEST = 100_000;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s"{}[\],]+/g;

/** @param {string} text */
export function payload(text) {
  if (text.length <= LONGEST) return h("pre", {}, isJson(text) ? indented(text) : text);
  const rest = `\n… and ${number(text.length - LONGEST)} more characters, which \`modulith show\` prints`;
  return h("pre", {}, text.slice(0, LONGEST), h("span.muted", {}, rest));
}

/** @param {string} text */
function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** @param {string} json */
function indented(json) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 40))}`;
  return [...json.matchAll(TOKEN)].map(([token, colon]) => {
    if (colon) return [h("span.name", {}, token), " "];
    if (token === ",") return token + newLine();
    if (token === "{" || token === "[") return (depth++, token + newLine());
    if (token === "}" || token === "]") return (depth--, newLine() + token);
    return h(token[0] === '"' ? "span.string" : "span.literal", {}, token);
  });
}
