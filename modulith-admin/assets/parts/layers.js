// Lays boxes out in columns, so that most edges run from left to right and none runs through a box.

/**
 * @typedef {{ width: number, height: number, column: number, x: number, y: number }} Box
 * @typedef {{ box: Box, offset: number }} Port
 * @typedef {{ from: Port, to: Port, via: Box[] }} Edge
 */

const [COLUMN_GAP, ROW_GAP] = [84, 16];

/** Sets each box's place and each edge's `via`, and gives the size of it all. @param {Box[]} boxes @param {Edge[]} edges */
export function layOut(boxes, edges) {
  assignColumns(boxes, edges);
  /** The heights that each box would like to be level with. @type {Map<Box, Port[]>} */
  const feeders = new Map(boxes.map((box) => [box, []]));
  /** Edges from one port share their way through a column. @type {Map<Port, Box[]>} */
  const ways = new Map();
  for (const edge of edges.filter(({ from, to }) => from.box.column < to.box.column)) {
    const way = ways.get(edge.from) ?? [];
    ways.set(edge.from, way);
    let last = edge.from;
    for (let column = edge.from.box.column + 1; column < edge.to.box.column; column++) {
      const box = (way[column] ??= { width: 0, height: 0, column, x: 0, y: 0 });
      feeders.set(box, [last]);
      edge.via.push(box);
      last = { box, offset: 0 };
    }
    feeders.get(edge.to.box)?.push({ box: last.box, offset: last.offset - edge.to.offset });
  }
  return place(feeders);
}

/** A box lies right of all that feed it, except by an edge that closes a cycle. @param {Box[]} boxes @param {Edge[]} edges */
function assignColumns(boxes, edges) {
  const [open, done] = [new Set(), new Set()];
  /** @param {Box} box */
  const visit = (box) => {
    if (done.has(box)) return;
    open.add(box);
    for (const { from, to } of edges) {
      if (to.box !== box || open.has(from.box)) continue;
      visit(from.box);
      box.column = Math.max(box.column, from.box.column + 1);
    }
    open.delete(box);
    done.add(box);
  };
  boxes.forEach(visit);
}

/** @param {Map<Box, Port[]>} feeders */
function place(feeders) {
  const size = { width: 0, height: 0 };
  const columns = Map.groupBy(feeders.keys(), (box) => box.column);
  for (const [, column] of [...columns].sort(([a], [b]) => a - b)) {
    for (const box of column) {
      const ports = feeders.get(box) ?? [];
      box.y = ports.reduce((total, port) => total + port.box.y + port.offset, 0) / (ports.length || 1);
    }
    const [x, width] = [size.width && size.width + COLUMN_GAP, Math.max(...column.map((box) => box.width))];
    let free = 0;
    for (const box of column.sort((a, b) => a.y - b.y)) {
      Object.assign(box, { x, width, y: Math.max(box.y, free) });
      free = box.y + box.height + ROW_GAP;
    }
    Object.assign(size, { width: x + width, height: Math.max(size.height, free) });
  }
  return size;
}
