// The rows that a search or a filter selects, newest first.

import { get } from "../api.js";
import { h, reload } from "../dom.js";
import { number, plural } from "../format.js";
import { address, card, link, remedies } from "../parts/basics.js";
import { isFailing, rowTable } from "../parts/rows.js";

/** @import { Params, Report, Row } from "../api.js" */
/** @typedef {{ rows: Row[], next: number | null }} Page */

const PAGE_ROWS = 50;
const STATUSES = ["incomplete", "failing", "published", "processing", "failed", "abandoned", "resubmitted", "completed", "discarded"];

/** @param {Params} params */
export function open(params) {
  const { up_to, ...filter } = params;
  /** @type {Set<number>} */
  const chosen = new Set();
  /** What a long search has found so far. @type {Page | null} */
  let found = null;
  /** One that took several steps is not repeated unasked. */
  let isLong = false;
  const isSearching = () => Boolean(found?.next && found.rows.length < PAGE_ROWS);
  return {
    isLive: () => !isLong && chosen.size === 0,
    async load() {
      const before = isSearching() ? found : null;
      /** @type {Page} */
      const page = await get("rows", { ...filter, up_to: before?.next ?? up_to });
      found = { rows: [...(before?.rows ?? []), ...page.rows], next: page.next };
      isLong = before !== null;
      for (const id of chosen) if (!found.rows.some((row) => row.id === id)) chosen.delete(id);
      if (isSearching()) setTimeout(reload);
      return found;
    },
    /** @param {Page} page @param {Report} report */
    view({ rows, next }, report) {
      const ticked = rows.filter((row) => chosen.has(row.id));
      const tools = ticked.length
        ? remedies(report, { ids: ticked.map((row) => row.id) }, ` ${ticked.length} chosen`, ticked.some(isFailing))
        : Object.keys(filter).length > 0 && rows.some((row) => !row.completion_date) &&
          remedies(report, filter, " all that match", rows.some(isFailing));
      const title = isSearching() ? `Searching, back to row ${number(next ?? 0)}…` : plural(rows.length, "row") + (next ? ", and more" : "");
      return [
        h("div.bar", {}, h("h1", {}, "Events"), h("div.bar.end", {}, filters(filter, report))),
        card(title, tools, rowTable(rows, report, isSearching() ? "" : nothing(filter), report.may_write ? chosen : undefined)),
        h("div.bar", {}, up_to && link("events", filter, "← Newest"),
          next && !isSearching() && h("div.end", {}, link("events", { ...filter, up_to: next }, "Older →"))),
      ];
    },
  };
}

/** @param {Params} filter */
const nothing = (filter) =>
  filter.search ? "No row has exactly this key or event id. Keys differ by letter case; for a row, type # and its id." : "No row matches.";

/** @param {Params} filter @param {Report} report */
function filters(filter, report) {
  /** @param {string} name @param {string} value */
  const set = (name, value) => (location.hash = address("events", { ...filter, [name]: value || null }));
  /** @param {string} name @param {string[]} values */
  const select = (name, values) =>
    h("select", { "aria-label": name, onchange: (event) => set(name, event.target.value) },
      h("option", { value: "" }, `Any ${name}`),
      [...new Set([...values, filter[name] ?? []].flat())].map((value) => h("option", { value, selected: value === filter[name] }, value)));
  const { listener, status, ...others } = filter;
  return [
    Object.entries(others).map(([name, value]) =>
      h("button", { title: "Remove this filter", onclick: () => set(name, "") }, `${name}: `, h("code", {}, value.slice(0, 60)), " ×")),
    select("listener", report.listeners.map((it) => it.id)),
    select("status", STATUSES),
  ];
}
