// The instances, and which of them owns each lane.

import { h } from "../dom.js";
import { number, sum } from "../format.js";
import { badge, card, listenerLink, table, when } from "../parts/basics.js";

/** @import { Instance, Report } from "../api.js" */

const [LANES, COLOURS] = [32, 6];

export const open = () => ({
  load: async () => null,
  /** @param {null} _ @param {Report} report */
  view(_, report) {
    const { instances, listeners } = report;
    /** @param {Instance} instance */
    const colour = (instance) => `owner-${instances.indexOf(instance) % COLOURS}`;
    /** @param {Instance} it */
    const cells = (it) => [
      h("td.wide", {}, h(`span.swatch.${colour(it)}`), it.name),
      h("td", {}, !it.alive ? badge("bad", "silent") : it.leaving ? badge("warn", "stopping") : badge("good", "running")),
      h("td", {}, it.delivers ? "publishes and delivers" : "only publishes"),
      h("td.muted", {}, when(it.started, report)),
      h("td.number", {}, number(sum(Object.values(it.lanes), (lanes) => lanes.length))),
    ];
    /** @param {string} listener @param {number} lane */
    const box = (listener, lane) => {
      const owner = instances.find((it) => it.lanes[listener]?.includes(lane));
      return h(owner ? `i.${colour(owner)}` : "i", { title: `Lane ${lane}: ${owner?.name ?? "no owner"}` });
    };
    /** @param {{ id: string }} listener */
    const lanes = ({ id }) => [
      h("td", {}, listenerLink(id)),
      h("td.wrap", {}, h("div.lanes", {}, Array.from({ length: LANES }, (_, lane) => box(id, lane)))),
    ];
    return [
      h("h1", {}, "Instances"),
      card("Processes", null, table(["Name", "State", "Role", "Started", "#Lanes"], instances.map(cells), "No instance is running.")),
      card("Lanes", h("span.muted", {}, "All rows of a key share one lane"),
        table(["Listener", "Owner of each lane"], listeners.map(lanes), "There are no listeners yet.")),
    ];
  },
});
