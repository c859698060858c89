// Numbers and times as people read them.

/** Where the server stops counting. */
const CAP = 10_000;
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} value */
export const short = (value) => SHORT.format(value < 1 ? Number(value.toFixed(2)) : value);

/** @param {number} value @param {number} cap */
export const capped = (value, cap = CAP) => number(value) + (value >= cap ? "+" : "");

/** @param {{ incomplete: number, estimated: boolean }} backlog */
export const waiting = ({ incomplete, estimated }) => (estimated ? `≈${short(incomplete)}` : number(incomplete));

/** @param {number} value @param {string} noun */
export const plural = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function span(seconds) {
  if (seconds === 0) return "0 s";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 100) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.round(minutes / 1440)} days`;
}

/** Counted from the server's time, which dated the rows. @param {string} date @param {string} now */
export function relative(date, now) {
  const seconds = Math.round((Date.parse(now) - Date.parse(date)) / 1000);
  if (seconds === 0) return "now";
  return seconds > 0 ? `${span(seconds)} ago` : `in ${span(-seconds)}`;
}

/** @param {string} date */
export const clock = (date) => new Date(date).toLocaleTimeString([], { timeStyle: "short", hourCycle: "h23" });

/** @param {string} date */
export const moment = (date) =>
  new Date(date).toLocaleString([], { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

/** @template T @param {T[]} items @param {(item: T) => number} value */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
