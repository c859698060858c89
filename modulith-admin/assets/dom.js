// Builds elements and brings a page up to date. Text only ever becomes text nodes.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "circle", "line", "text", "title", "svg:a"]);
const PROPERTIES = ["onclick", "onchange", "onsubmit", "onpointermove", "onpointerleave", "checked"];

/**
 * `h("td.number.toned", { title }, 7)`
 * @param {string} name
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {any}
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  /** @type {any} */
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
    : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (PROPERTIES.includes(key)) element[key] = value;
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child !== false && child != null) element.append(child);
  };
  add(children);
  return element;
}

/**
 * Makes `shown` like `wanted` with as few changes as it takes, so that focus, selected text and
 * scrolling outlast a refresh.
 * @param {any} shown
 * @param {any} wanted
 */
export function morph(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
  for (const name of PROPERTIES) shown[name] = wanted[name];
  const [before, after] = [[...shown.childNodes], [...wanted.childNodes]];
  before.slice(after.length).forEach((node) => node.remove());
  after.forEach((node, index) => (before[index] ? morph(before[index], node) : shown.append(node)));
}

/** Asks for the page to be drawn again from the data that it has. */
export const redraw = () => dispatchEvent(new Event("redraw"));

/** Asks for the page's data to be loaded again. */
export const reload = () => dispatchEvent(new Event("reload"));
