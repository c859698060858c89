// Is all well, and if not, where is the trouble?

import { setPaused } from "../actions.js";
import { h } from "../dom.js";
import { capped, plural, span, waiting } from "../format.js";
import { badge, card, checkbox, condition, link, listenerLink, problemBanner, table } from "../parts/basics.js";
import { charts, loadActivity, rangePicker } from "../parts/charts.js";
import { graph } from "../parts/graph.js";

/** @import { Activity, Listener, Report } from "../api.js" */

const URGENCY = ["bad", "warn", "accent", "", "good"];

export function open() {
  /** @type {Set<string>} */
  const chosen = new Set();
  return {
    load: () => loadActivity(),
    /** @param {Activity[]} activity @param {Report} report */
    view: (activity, report) => [
      h("div.bar", {}, h("h1", {}, "Overview"), h("div.end", {}, rangePicker())),
      verdict(report),
      charts(activity, report.listeners),
      report.listeners.length > 0 && card("Event flow", h("span.muted", {}, "Numbers are incomplete rows"), graph(report.listeners)),
      listeners(report, chosen),
    ],
  };
}

/** @param {Report} report */
function verdict({ health: { problems }, listeners, instances }) {
  if (problems.length) {
    return problemBanner(problems, `${plural(problems.length, "thing")} need${problems.length > 1 ? "" : "s"} attention`);
  }
  const retrying = listeners.filter((listener) => listener.backlog.failed > 0).length;
  const running = instances.filter((instance) => instance.alive).length;
  return h(`section.banner.${retrying || !running ? "warn" : "good"}`, {},
    h("h2", {}, "Nothing needs you"),
    h("p", {}, `${plural(listeners.length, "listener")} on ${plural(running, "running instance")}. `,
      retrying > 0 && link("failures", {}, `Retries are under way for ${plural(retrying, "listener")}.`)));
}

/** @param {Report} report @param {Set<string>} chosen */
function listeners({ listeners, may_write }, chosen) {
  /** @param {Listener} listener */
  const urgency = (listener) => URGENCY.indexOf(condition(listener)[0]);
  /** @param {Listener} listener */
  const cells = (listener) => {
    const { id, backlog } = listener;
    /** @param {number} count @param {string} tone @param {string} status */
    const counted = (count, tone, status) =>
      count ? h("td.number", {}, link("events", { listener: id, status }, h(`b.toned.${tone}`, {}, capped(count)))) : h("td.number.muted", {}, "–");
    return [
      may_write && h("td.box", {}, checkbox(chosen, [id], `Choose ${id}`)),
      h("td.wide", {}, listenerLink(id)),
      h("td", {}, badge(...condition(listener))),
      h("td.number", {}, backlog.incomplete ? link("events", { listener: id, status: "incomplete" }, waiting(backlog)) : "–"),
      counted(backlog.failed, "warn", "failed"),
      counted(backlog.abandoned, "bad", "abandoned"),
      h("td.number", {}, backlog.blocked_keys ? capped(backlog.blocked_keys) : "–"),
      h("td.number", {}, backlog.oldest_seconds ? span(backlog.oldest_seconds) : "–"),
    ];
  };
  /** @param {string} label @param {boolean} paused */
  const button = (label, paused) =>
    h("button", { disabled: chosen.size === 0, onclick: () => (setPaused([...chosen], paused), chosen.clear()) }, label);
  const all = may_write ? [checkbox(chosen, listeners.map((it) => it.id), "Choose all listeners")] : [];
  return card("Listeners", may_write && [button("Pause", true), button("Resume", false)],
    table([...all, "Listener", "State", "#Incomplete", "#Retrying", "#Abandoned", "#Blocked keys", "#Oldest"],
      listeners.toSorted((a, b) => urgency(a) - urgency(b)).map(cells),
      "No application with a listener has started on this database yet."));
}
