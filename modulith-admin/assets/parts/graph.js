// The modules and topics, and the way of each event between them, with what waits at its end.

import { h } from "../dom.js";
import { short } from "../format.js";
import { address, condition } from "./basics.js";
import { layOut } from "./layers.js";

/** @import { Listener } from "../api.js" */
/** @import { Box, Edge, Port } from "./layers.js" */
/** @typedef {Port & { label: string, listener?: Listener }} Line */
/** @typedef {Box & { name: string, kind: string, lines: Map<string, Line> }} Card */

const [HEADING, LINE, MARGIN, CHARACTER, LONGEST] = [34, 25, 22, 7, 34];
const WIDEST_TO_SHRINK = 1700;

/** @param {Listener[]} listeners */
export function graph(listeners) {
  const { cards, edges } = connect(listeners);
  const { width, height } = layOut(cards, edges);
  const [wide, high] = [width + 2 * MARGIN, height + 8];
  return h("div.scroll", {},
    h(`svg.graph.${wide < WIDEST_TO_SHRINK ? "fits" : ""}`, { viewBox: `${-MARGIN} -2 ${wide} ${high}`, width: wide, height: high, role: "group", "aria-label": "Event flow" },
      edges.map(drawEdge),
      cards.map(drawCard)));
}

/** @param {Listener[]} listeners */
function connect(listeners) {
  /** @type {Map<string, Card>} */
  const cards = new Map();
  /** @param {string} kind @param {string} name @param {string} id @param {string} label @param {Listener} [listener] */
  const line = (kind, name, id, label, listener) => {
    const box = cards.get(kind + name) ??
      { name, kind, lines: new Map(), width: 84 + CHARACTER * title(name, kind).length, height: HEADING + 6, column: 0, x: 0, y: 0 };
    cards.set(kind + name, box);
    if (!box.lines.has(id)) {
      box.lines.set(id, { box, offset: box.height + 5, label: cut(label), listener });
      box.height += LINE;
      box.width = Math.max(box.width, CHARACTER * cut(label).length + (listener ? 76 : 30));
    }
    return /** @type {Line} */ (box.lines.get(id));
  };
  /** @param {Listener} it */
  const end = (it) => {
    if (it.id.startsWith("topic:")) return line("topic", it.id.slice(6), "topic", "outbox", it);
    const label = it.id.startsWith(`${it.module}::`) ? it.id.slice(`${it.module}::`.length) : it.id.replace(/^subscription:/, "");
    return line("module", it.module ?? "unknown", `listener ${it.id}`, label, it);
  };
  const ends = listeners.map(end);
  /** @type {(Edge & { to: Line, name: string })[]} */
  const edges = listeners.flatMap(({ sources, topic }, index) => {
    const starts = Object.entries(sources).map(([event, module]) => line("module", module, `event ${event}`, event));
    if (topic) starts.push(line("topic", topic, "topic", "sent elsewhere"));
    return starts.map((from) => ({ from, to: ends[index], via: [], name: topic ?? from.label }));
  });
  return { cards: [...cards.values()], edges };
}

/** @param {string} text */
const cut = (text) => (text.length > LONGEST ? `…${text.slice(1 - LONGEST)}` : text);

/** A module goes by its last name. @param {string} name @param {string} kind */
const title = (name, kind) => cut(kind === "module" ? name.replace(/^.*::/, "") : name);

/** @param {Edge & { to: Line, name: string }} edge */
function drawEdge({ from, to, via, name }) {
  let [x, y] = [from.box.x + from.box.width, from.box.y + from.offset];
  let d = `M${x},${y}`;
  /** @param {number} toX @param {number} toY */
  const bend = (toX, toY) => (d += `C${(x + toX) / 2},${y} ${(x + toX) / 2},${toY} ${toX},${toY}`);
  for (const box of via) {
    bend(box.x, box.y);
    [x, y] = [box.x + box.width, box.y];
    d += `H${x}`;
  }
  const [endX, endY] = [to.box.x, to.box.y + to.offset];
  const below = Math.max(from.box.y + from.box.height, to.box.y + to.box.height) + 8;
  if (endX > x) bend(endX, endY);
  else d += `C${x + 20},${y} ${x + 20},${below} ${x},${below}H${endX}C${endX - 20},${below} ${endX - 20},${endY} ${endX},${endY}`;
  const [tone] = to.listener ? condition(to.listener) : [""];
  return h(`path.edge.${tone === "good" ? "" : tone}`, { d }, h("title", {}, `${name} → ${to.listener?.id}`));
}

/** @param {Card} card */
function drawCard({ name, kind, lines, x, y, width, height }) {
  return h(`g.${kind}`, { transform: `translate(${x} ${y})` },
    h("rect.frame", { width, height, rx: 9 }),
    h("text.heading", { x: 14, y: 19 }, title(name, kind), h("title", {}, name)),
    kind === "topic" && h("text.kind", { x: width - 14, y: 19, "text-anchor": "end" }, kind),
    [...lines.values()].map((line) => drawLine(line, width)));
}

/** @param {Line} line @param {number} width */
function drawLine({ offset: y, label, listener }, width) {
  if (!listener) {
    return h("g.event", {}, h("text", { x: width - 14, y, "text-anchor": "end" }, label), h("circle", { cx: width, cy: y, r: 3 }));
  }
  const [[tone, state], { incomplete }] = [condition(listener), listener.backlog];
  return h(`svg:a.${tone}`, { href: address("listener", { id: listener.id }) },
    h("title", {}, `${listener.id}: ${state}`),
    h("circle", { cx: 0, cy: y, r: 4.5 }),
    h("text", { x: 14, y }, label),
    incomplete > 0 && h("g.count", {},
      h("rect", { x: width - 56, y: y - 9, width: 46, height: 18, rx: 9 }),
      h("text", { x: width - 33, y, "text-anchor": "middle" }, short(incomplete))));
}
