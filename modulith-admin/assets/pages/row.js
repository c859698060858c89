// One row: its payload, its error, and the other rows of its event.

import { get } from "../api.js";
import { h } from "../dom.js";
import { moment, relative } from "../format.js";
import { card, facts, link, listenerLink, remedies } from "../parts/basics.js";
import { payload } from "../parts/payload.js";
import { isFailing, keyLink, rowTable, statusBadge } from "../parts/rows.js";

/** @import { Params, Report, Row } from "../api.js" */

const LARGE_PAYLOAD = 100_000;

/** @param {Params} params */
export const open = ({ id }) => ({
  /** @param {{ row: Row }} data */
  isLive: ({ row }) => row.serialized_event.length < LARGE_PAYLOAD,
  load: () => get(`rows/${encodeURIComponent(id)}`),
  /** @param {{ row: Row, siblings: Row[] }} data @param {Report} report */
  view: ({ row, siblings }, report) => [
    h("div.bar", {}, h("h1", {}, `${row.event_type} `, h("span.muted", {}, `#${row.id}`)), statusBadge(row),
      !row.completion_date && h("div.bar.end", {}, remedies(report, { ids: [row.id] }, "", isFailing(row)))),
    row.last_error !== null &&
      card(isFailing(row) ? "Error" : "Last error", null, h("div.body", {}, h(`pre.toned.${isFailing(row) ? "bad" : ""}`, {}, row.last_error))),
    h("div.columns", {},
      card("Payload", null, h("div.body", {}, payload(row.serialized_event))),
      card("Delivery", null, h("div.body", {}, delivery(row, report)))),
    card("Other rows of this event", null, rowTable(siblings, report, "This is its only row.")),
  ],
});

/** @param {Row} row @param {Report} report */
function delivery(row, report) {
  /** @param {string | null} date */
  const dated = (date) => date && [moment(date), h("span.muted", {}, ` · ${relative(date, report.date)}`)];
  /** @type {[string, Node][]} */
  const metadata = Object.entries(row.metadata).map(([name, value]) => [name, h("code", {}, value)]);
  const blockers = { listener: row.listener_id, key: row.ordering_key, status: "failing" };
  return facts([
    ["Listener", listenerLink(row.listener_id)],
    ["Event id", link("events", { event_id: row.event_id }, h("code", {}, row.event_id))],
    ["Key", keyLink(row.ordering_key)],
    ["Waits for", row.parked && link("events", blockers, "an earlier row of its key")],
    ["Attempts", String(row.completion_attempts)],
    ["Published", dated(row.publication_date)],
    ["Resubmitted", dated(row.last_resubmission_date)],
    ["Next attempt", !row.completion_date && dated(row.next_attempt_date)],
    ["Finished", dated(row.completion_date)],
    ...metadata,
  ]);
}
