// What fails, grouped by error, and the keys that it holds up.

import { get } from "../api.js";
import { h } from "../dom.js";
import { capped, number, sum } from "../format.js";
import { card, link, listenerLink, remedies, table, when } from "../parts/basics.js";
import { keyLink, statusBadge } from "../parts/rows.js";

/** @import { BlockedKey, FailureGroup, Report } from "../api.js" */

const [MOST_GROUPS, PARKED_CAP] = [100, 1000];

/** @returns {Promise<[FailureGroup[], BlockedKey[]]>} */
export const loadFailures = () => Promise.all([get("failures"), get("blocked-keys")]);

export const open = () => ({
  load: loadFailures,
  /** @param {[FailureGroup[], BlockedKey[]]} data @param {Report} report */
  view: ([groups, keys], report) => [
    h("div.bar", {}, h("h1", {}, "Failures"),
      groups.length > 0 && h("div.end", {}, link("events", { status: "failing" }, "All failed and abandoned rows"))),
    failureCards(groups, keys, report),
  ],
});

/** @param {FailureGroup[]} groups @param {BlockedKey[]} keys @param {Report} report */
export function failureCards(groups, keys, report) {
  const allKeys = sum(report.listeners.filter((it) => keys.some((key) => key.head.listener_id === it.id)), (it) => it.backlog.blocked_keys);
  return [
    card("By error", groups.length > MOST_GROUPS && h("span.muted", {}, `The largest ${MOST_GROUPS} of ${number(groups.length)}`),
      table(["Error", "Listener", "#Retrying", "#Abandoned", "Oldest", ""],
        groups.slice(0, MOST_GROUPS).map((group) => groupCells(group, report)), "Nothing is failing.")),
    card("Blocked keys", allKeys > keys.length && h("span.muted", {}, `${keys.length} of ${capped(allKeys)}`),
      table(["Key", "Listener", "#Waiting behind", "Held up by", "Next attempt", "Error", ""],
        keys.map((key) => keyCells(key, report)), "No key is held up.")),
  ];
}

/** @param {FailureGroup} group @param {Report} report */
function groupCells({ listener, pattern, ids, failed, abandoned, partial, since, example }, report) {
  const rows = { listener, status: "failing", error: pattern };
  /** @param {number} count @param {string} tone */
  const counted = (count, tone) => h("td.number", {}, count ? h(`b.toned.${tone}`, {}, number(count), partial && "+") : "–");
  return [
    h("td.wrap", {}, link("events", rows, h("code", {}, pattern || "(no message)")),
      pattern !== example.last_error && h("p.muted", {}, h("code", {}, `such as: ${example.last_error}`))),
    h("td.short", {}, listenerLink(listener)),
    counted(failed, "warn"),
    counted(abandoned, "bad"),
    h("td.muted", {}, when(since, report)),
    // The pattern may fit other groups' errors too, so only the rows that were counted are changed.
    h("td", {}, h("div.bar", {}, remedies(report, { ids, status: "failing" }, partial ? ` ${number(ids.length)}` : ""))),
  ];
}

/** @param {BlockedKey} key @param {Report} report */
const keyCells = ({ head, behind }, report) => [
  h("td.short", {}, keyLink(head.ordering_key)),
  h("td.short", {}, listenerLink(head.listener_id)),
  h("td.number", {}, capped(behind, PARKED_CAP)),
  h("td", {}, link("row", { id: head.id }, `#${head.id}`), " ", statusBadge(head)),
  h("td.muted", {}, head.next_attempt_date ? when(head.next_attempt_date, report) : "never"),
  h("td.wide.muted", {}, h("code", {}, head.last_error)),
  h("td", {}, h("div.bar", {}, remedies(report, { ids: [head.id] }))),
];
