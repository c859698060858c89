// Small pieces that several pages use.

import { discard, resubmit } from "../actions.js";
import { query } from "../api.js";
import { h, redraw } from "../dom.js";
import { moment, relative } from "../format.js";

/** @import { Child } from "../dom.js" */
/** @import { Listener, Problem, Report, Selection } from "../api.js" */

/** A lag below this many seconds is ordinary work. */
const NOTABLE_LAG = 30;

/** @param {string} page @param {Selection} params */
export const address = (page, params = {}) => `#/${page}${query(params)}`;

/** @param {string} page @param {Selection} params @param {Child} text */
export const link = (page, params, text) => h("a", { href: address(page, params) }, text);

/** @param {string} id */
export const listenerLink = (id) => link("listener", { id }, id);

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);

/** @param {string} date @param {Report} report */
export const when = (date, report) => h("span", { title: moment(date) }, relative(date, report.date));

/** @param {Child} title @param {Child} tools @param {Child[]} content */
export const card = (title, tools, ...content) =>
  h("section.card", {}, h("div.bar", {}, h("h2", {}, title), h("div.bar.end", {}, tools)), content);

/**
 * A heading that begins with `#` stands over numbers.
 * @param {Child[]} headings @param {Child[][]} rows @param {string} ifEmpty
 */
export function table(headings, rows, ifEmpty) {
  if (rows.length === 0) return h("p.empty", {}, ifEmpty);
  /** @param {Child} it */
  const heading = (it) => (typeof it === "string" && it[0] === "#" ? h("th.number", {}, it.slice(1)) : h("th", {}, it));
  return h("div.scroll", {},
    h("table", {}, h("thead", {}, h("tr", {}, headings.map(heading))), h("tbody", {}, rows.map((cells) => h("tr", {}, cells)))));
}

/** @param {[string, Child][]} entries */
export const facts = (entries) =>
  h("dl", {}, entries.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/** Ticks or clears all of `values` in `chosen`. @template T @param {Set<T>} chosen @param {T[]} values @param {string} label */
export function checkbox(chosen, values, label) {
  const checked = values.every((value) => chosen.has(value));
  const onchange = () => {
    for (const value of values) checked ? chosen.delete(value) : chosen.add(value);
    redraw();
  };
  return h("input", { type: "checkbox", checked, onchange, "aria-label": label });
}

/** @param {Report} report @param {Selection} rows @param {string} suffix @param {boolean} canResubmit */
export const remedies = (report, rows, suffix = "", canResubmit = true) =>
  report.may_write && [
    canResubmit && h("button", { onclick: () => resubmit(rows) }, `Resubmit${suffix}`),
    h("button.bad", { onclick: () => discard(rows) }, `Discard${suffix}`),
  ];

/** One word for a listener's state, and its colour. @param {Listener} listener @returns {[string, string]} */
export function condition({ orphaned, paused, rebuilding, delivered_by, backlog }) {
  if (orphaned) return ["bad", "orphaned"];
  if (paused) return ["accent", "paused"];
  if (rebuilding) return ["accent", "rebuilding"];
  if (backlog.abandoned) return ["bad", "needs you"];
  if (delivered_by.length === 0) return [backlog.lag_seconds ? "bad" : "", "no instance"];
  if (backlog.failed) return ["warn", "retrying"];
  return backlog.lag_seconds > NOTABLE_LAG ? ["warn", "behind"] : ["good", "ok"];
}

/** @param {Problem[]} problems @param {string} title */
export function problemBanner(problems, title) {
  const isGrave = problems.some(({ kind }) => ["database", "stalled", "abandoned", "orphaned", "unattended"].includes(kind));
  const [shown, more] = [problems.slice(0, 6), problems.length - 6];
  return h(`section.banner.${isGrave ? "bad" : "warn"}`, {},
    h("h2", {}, title),
    shown.map(({ listener, message }) => h("p", {}, listener && listenerLink(listener), message)),
    more > 0 && h("p.muted", {}, `and ${more} more`));
}
