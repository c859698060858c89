// One listener: its charts, its failures, and what it is.

import { setPaused } from "../actions.js";
import { h } from "../dom.js";
import { badge, card, condition, facts, link, problemBanner } from "../parts/basics.js";
import { charts, loadActivity, rangePicker } from "../parts/charts.js";
import { failureCards, loadFailures } from "./failures.js";

/** @import { Activity, BlockedKey, FailureGroup, Params, Report } from "../api.js" */

/** @param {Params} params */
export const open = ({ id }) => ({
  load: () => Promise.all([loadActivity(id), loadFailures()]),
  /** @param {[Activity[], [FailureGroup[], BlockedKey[]]]} data @param {Report} report */
  view([activity, [groups, keys]], report) {
    const listener = report.listeners.find((it) => it.id === id);
    if (!listener) return h("p.empty", {}, `No instance has a listener “${id}”, and no row waits for it.`);
    const { paused, module, topic, event_types, delivered_by, backlog } = listener;
    const problems = report.health.problems.filter((it) => it.listener === id).map((it) => ({ ...it, listener: null }));
    return [
      h("div.bar", {}, h("h1", {}, id), badge(...condition(listener)),
        h("div.bar.end", {}, rangePicker(),
          report.may_write && h("button", { onclick: () => setPaused([id], !paused) }, paused ? "Resume" : "Pause"))),
      problems.length > 0 && problemBanner(problems, "It needs attention"),
      charts(activity, [listener]),
      backlog.failed + backlog.abandoned > 0 &&
        failureCards(groups.filter((it) => it.listener === id), keys.filter((it) => it.head.listener_id === id), report),
      card("About", [link("events", { listener: id, status: "incomplete" }, "Incomplete rows"), "·", link("events", { listener: id }, "All rows")],
        h("div.body", {}, facts([
          ["Module", module],
          ["Topic", topic],
          ["Types", event_types.join(", ")],
          ["Delivered by", delivered_by.join(", ") || "no running instance"],
        ]))),
    ];
  },
});
