// What an operator can do. A change of many rows, and any discard, is counted and confirmed first.

import { post } from "./api.js";
import { h, reload } from "./dom.js";
import { plural } from "./format.js";

/** @import { Selection } from "./api.js" */

let toastTimer = 0;

/** @param {string} message */
function toast(message) {
  const element = /** @type {HTMLElement} */ (document.getElementById("toast"));
  element.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 8000);
}

/** @param {() => Promise<string>} action Gives what to tell the operator. */
async function act(action) {
  toast(await action().catch((error) => `That failed: ${error.message}.`));
  reload();
}

/** @param {unknown[]} values */
const inBrief = (values) => values.slice(0, 8).join(", ") + (values.length > 8 ? ", …" : "");

/**
 * Gives the reason that was typed, or null if the operator backs out.
 * @param {string} label @param {Selection} rows @param {string} consequence @param {boolean} destroys
 * @returns {Promise<string | null>}
 */
function confirm(label, rows, consequence, destroys) {
  const reason = h("input", { name: "reason", required: true, pattern: ".*\\S.*", placeholder: "Reason", "aria-label": "Reason" });
  const conditions = Object.entries(rows).filter(([name, value]) => name !== "up_to" && value != null);
  const dialog = h("dialog", {},
    h("form.dialog", { method: "dialog" },
      h("h1", {}, `${label}?`),
      h("dl", {}, conditions.map(([name, value]) => [h("dt", {}, name), h("dd", {}, h("code", {}, inBrief([value].flat())))])),
      h("p.muted", {}, consequence),
      destroys && reason,
      h("div.bar", {},
        h("button.end", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h(`button.primary.${destroys ? "bad" : "accent"}`, { value: "yes" }, label))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve(dialog.returnValue === "yes" ? reason.value : null);
      dialog.remove();
    };
  });
}

/** @param {string} action @param {Selection} rows @returns {Promise<{ rows: number, up_to: number }>} */
function count(action, rows) {
  toast("Counting…");
  return post(action, { rows, dry_run: true }).finally(() => toast(""));
}

/** @param {Selection} rows */
export const resubmit = (rows) =>
  act(async () => {
    const { rows: found, up_to } = await count("resubmit", rows);
    if (found === 0) return "None of these rows is failed or abandoned.";
    const consequence = "They run again now, with fresh attempts.";
    if (found > 1 && (await confirm(`Resubmit ${plural(found, "row")}`, rows, consequence, false)) === null) return "";
    toast("Resubmitting…");
    return `Resubmitted ${plural((await post("resubmit", { rows: { ...rows, up_to } })).rows, "row")}.`;
  });

/** @param {Selection} rows */
export const discard = (rows) =>
  act(async () => {
    const { rows: found, up_to } = await count("discard", rows);
    if (found === 0) return "None of these rows is incomplete.";
    const consequence = "A discarded row is never delivered, and its key moves on. This cannot be undone.";
    const reason = await confirm(`Discard ${plural(found, "row")}`, rows, consequence, true);
    if (reason === null) return "";
    toast("Discarding…");
    return `Discarded ${plural((await post("discard", { rows: { ...rows, up_to }, reason, at_most: found })).rows, "row")}.`;
  });

/** @param {string[]} listeners @param {boolean} paused */
export const setPaused = (listeners, paused) =>
  act(async () => {
    await post(paused ? "pause" : "resume", { listeners });
    return `${paused ? "Paused" : "Resumed"} ${listeners.length > 1 ? plural(listeners.length, "listener") : listeners[0]}.`;
  });
