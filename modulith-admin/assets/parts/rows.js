// A table of rows.

import { h } from "../dom.js";
import { badge, checkbox, link, listenerLink, table, when } from "./basics.js";

/** @import { Report, Row } from "../api.js" */

/** @type {Record<string, string>} */
const TONES = { COMPLETED: "good", FAILED: "warn", ABANDONED: "bad", DISCARDED: "" };

/** @param {Row} row */
export const statusBadge = ({ status, parked }) => badge(TONES[status] ?? "accent", parked ? "parked" : status.toLowerCase());

/** @param {Row} row */
export const isFailing = ({ status }) => status === "FAILED" || status === "ABANDONED";

/** @param {string | null} key */
export const keyLink = (key) => key !== null && link("events", { key }, h("code", {}, key));

/** With `chosen`, rows can be ticked. @param {Row[]} rows @param {Report} report @param {string} ifEmpty @param {Set<number>} [chosen] */
export function rowTable(rows, report, ifEmpty, chosen) {
  const headings = ["Row", "Status", "Listener", "Event", "Key", "Published", "Error or payload"];
  /** @param {Row} row */
  const cells = (row) => [
    chosen && h("td.box", {}, checkbox(chosen, [row.id], `Choose row ${row.id}`)),
    h("td", {}, link("row", { id: row.id }, `#${row.id}`)),
    h("td", {}, statusBadge(row)),
    h("td.short", {}, listenerLink(row.listener_id)),
    h("td.short", {}, row.event_type),
    h("td.short", {}, keyLink(row.ordering_key)),
    h("td.muted", {}, when(row.publication_date, report)),
    isFailing(row) ? h("td.wide.toned.bad", {}, h("code", {}, row.last_error)) : h("td.wide.muted", {}, h("code", {}, row.serialized_event)),
  ];
  const all = chosen ? [checkbox(chosen, rows.map((row) => row.id), "Choose all rows")] : [];
  return table([...all, ...headings], rows.map(cells), ifEmpty);
}
