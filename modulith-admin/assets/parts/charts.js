// Throughput, backlog and lag over time. Pointing at one chart reads all three.

import { get } from "../api.js";
import { h, redraw, reload } from "../dom.js";
import { clock, short, span, sum, waiting } from "../format.js";

/** @import { Activity, Listener } from "../api.js" */
/** @typedef {{ tone: string, value: (period: Activity) => number }} Series */

const RANGES = { 15: "15 minutes", 60: "hour", 360: "6 hours", 1440: "24 hours" };
/** Instances report every ten seconds, so a period's first moments say little. */
const SETTLED_SECONDS = 30;

let minutes = "60";
/** Where the pointer is, from 0 to 1. @type {number | null} */
let pointer = null;

/** @param {string} [listener] @returns {Promise<Activity[]>} */
export const loadActivity = (listener) => get("activity", { listener, minutes });

export function rangePicker() {
  /** @param {any} event */
  const onchange = (event) => {
    minutes = event.target.value;
    reload();
  };
  return h("select", { onchange, "aria-label": "Period of the charts" },
    Object.entries(RANGES).map(([value, name]) => h("option", { value, selected: value === minutes }, `Last ${name}`)));
}

/** @param {Activity[]} activity @param {Listener[]} listeners */
export function charts(activity, listeners) {
  const periods = activity.filter((period) => period.seconds >= SETTLED_SECONDS);
  const at = pointer === null ? null : periods[Math.round(pointer * (periods.length - 1))];
  const read = at ?? periods[periods.length - 1];
  const backlogs = listeners.map((listener) => listener.backlog);
  const backlog = { incomplete: sum(backlogs, (it) => it.incomplete), estimated: backlogs.some((it) => it.estimated) };
  const lag = Math.max(0, ...backlogs.map((it) => it.lag_seconds));
  /** @param {"handled" | "failed"} outcome @returns {Series["value"]} */
  const rate = (outcome) => (period) => period[outcome] / period.seconds;
  const failures = read.failed > 0 && h("span.toned.bad", {}, ` · ${short(rate("failed")(read))} failed`);
  return h("div.columns", {},
    chart("Throughput", [short(rate("handled")(read)), ["handled a second", failures]], periods, at, short,
      [{ tone: "good", value: rate("handled") }, { tone: "bad", value: rate("failed") }]),
    chart("Backlog", [at ? short(at.backlog) : waiting(backlog), "incomplete rows"], periods, at, short,
      [{ tone: "accent", value: (period) => period.backlog }]),
    chart("Lag", [span(at ? at.lag_seconds : lag), "longest wait of a due row"], periods, at, span,
      [{ tone: "warn", value: (period) => period.lag_seconds }]));
}

/**
 * @param {string} title @param {[string, import("../dom.js").Child]} reading @param {Activity[]} periods
 * @param {Activity | null} at @param {(value: number) => string} format @param {Series[]} series
 */
function chart(title, [value, unit], periods, at, format, series) {
  const peak = Math.max(...series.flatMap((it) => periods.map(it.value)));
  /** @param {number} index */
  const x = (index) => (100 * index) / (periods.length - 1);
  /** @param {Series} it */
  const draw = ({ tone, value }) => {
    const line = periods.map((period, index) => `${x(index)},${100 - (92 * value(period)) / peak}`).join("L");
    return h(`g.${tone}`, {}, h("path.area", { d: `M0,100L${line}L100,100` }), h("path", { d: `M${line}` }));
  };
  /** @param {any} event */
  const onpointermove = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    pointer = Math.min(1, Math.max(0, (clientX - left) / width));
    redraw();
  };
  const onpointerleave = () => {
    pointer = null;
    redraw();
  };
  const cursor = at && x(periods.indexOf(at));
  return h("section.card.chart", {},
    h("div.scale", {}, h("h2", {}, title), at ? `at ${clock(at.start)}` : peak > 0 && `peak ${format(peak)}`),
    h("p.muted", {}, h("strong", {}, value), unit),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title, onpointermove, onpointerleave },
      [8, 54, 100].map((y) => h("line", { x1: 0, x2: 100, y1: y, y2: y })),
      series.filter((it) => periods.some(it.value)).map(draw),
      at && h("line.cursor", { x1: cursor, x2: cursor, y1: 0, y2: 100 })),
    h("div.scale", {}, h("span", {}, clock(periods[0].start)), h("span", {}, "now")));
}
