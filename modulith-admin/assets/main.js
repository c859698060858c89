// Opens the page that the address names, and keeps it fresh.

import { ApiError, get, hasToken, signIn } from "./api.js";
import { h, morph, reload } from "./dom.js";
import { clock, moment, short, sum } from "./format.js";
import * as events from "./pages/events.js";
import * as failures from "./pages/failures.js";
import * as instances from "./pages/instances.js";
import * as listener from "./pages/listener.js";
import * as overview from "./pages/overview.js";
import * as row from "./pages/row.js";
import { address, badge } from "./parts/basics.js";

/** @import { Params, Report } from "./api.js" */
/** @typedef {{ load(): Promise<any>, view(data: any, report: Report): import("./dom.js").Child, isLive?(data: any): boolean }} Page */

const REFRESH_MS = 2000;
/** @type {Map<string, { open(params: Params): Page }>} */
const PAGES = new Map(Object.entries({ overview, failures, events, instances, listener, row }));
const TABS = ["overview", "failures", "events", "instances"];

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {{ name: string, page: Page, data?: any, error?: Error }} */
let current;
/** @type {Report | undefined} */
let report;
let [loads, timer] = [0, 0];

function navigate() {
  if (location.hash.startsWith("#token=")) {
    signIn(location.hash.slice("#token=".length));
    history.replaceState(null, "", address("overview"));
  }
  const [, name = "", search] = location.hash.match(/^#\/(\w+)\??(.*)$/) ?? [];
  const params = Object.fromEntries(new URLSearchParams(search));
  current = { name: PAGES.has(name) ? name : "overview", page: (PAGES.get(name) ?? overview).open(params) };
  app.querySelector("main")?.replaceChildren();
  scrollTo(0, 0);
  load();
}

async function load() {
  const [shown, turn] = [current, ++loads];
  const result = await Promise.all([get("report"), shown.page.load()]).catch((error) => error);
  if (turn !== loads) return;
  if (result instanceof Error) shown.error = result;
  else [report, shown.data, shown.error] = [result[0], result[1], undefined];
  draw();
  keepFresh();
}

/** Nothing moves under a dialog, or under a pointer that is about to press a row's button. */
function keepFresh() {
  clearTimeout(timer);
  if (isSignedOut()) return;
  timer = setTimeout(() => {
    const isHeld = document.hidden || document.querySelector("dialog, td button:hover");
    isHeld || !isLive() ? keepFresh() : load();
  }, REFRESH_MS);
}

const isLive = () => current.error || current.data === undefined || (current.page.isLive?.(current.data) ?? true);

const isSignedOut = () => current.error instanceof ApiError && current.error.status === 401;

function draw() {
  const { page, data, error } = current;
  const problems = report?.health.problems.length;
  document.title = `${problems ? `(${problems}) ` : ""}modulith`;
  const trouble = error && h("section.banner.bad", { role: "alert" },
    h("h2", {}, data === undefined ? "This page cannot be shown" : "This page is out of date"),
    h("p", {}, error.message),
    data !== undefined && report && h("p.muted", {}, `It shows the state of ${moment(report.date)}.`));
  morph(app, h("div", { id: "app" },
    isSignedOut() ? signInForm() : [header(), h("main", {}, trouble, report && data !== undefined && page.view(data, report))]));
}

function header() {
  const failing = sum(report?.listeners ?? [], ({ backlog }) => backlog.failed + backlog.abandoned);
  const tone = report?.listeners.some(({ backlog }) => backlog.abandoned) ? "bad" : "warn";
  /** @param {string} name */
  const tab = (name) =>
    h("a", { href: address(name), "aria-current": name === current.name && "page" },
      name[0].toUpperCase() + name.slice(1),
      name === "failures" && failing > 0 && badge(tone, short(failing)));
  const onsubmit = submitted((text) => {
    location.hash = /^#\d+$/.test(text) ? address("row", { id: text.slice(1) }) : address("events", { search: text || null });
  });
  return h("header", {}, h("div", {},
    h("a.brand", { href: address("overview") }, h("img", { src: "assets/icon.svg", alt: "", width: 20, height: 20 }), "modulith"),
    h("nav", {}, TABS.map(tab)),
    h("form", { role: "search", onsubmit },
      h("input", { type: "search", name: "text", placeholder: "Find a key, an event id or #row", "aria-label": "Search" })),
    report && !isLive() && h("button", { onclick: reload, title: "This page does not refresh itself" }, `As of ${clock(report.date)} · Refresh`),
    report?.may_write === false && badge("", "read-only")));
}

function signInForm() {
  const onsubmit = submitted((token) => {
    signIn(token);
    reload();
  });
  return h("form.card.dialog.sign-in", { onsubmit },
    h("h1", {}, "modulith"),
    hasToken() ? h("p.toned.bad", {}, "That token is not the right one.") : h("p.muted", {}, "Enter the dashboard's token."),
    h("input", { type: "password", name: "text", required: true, autofocus: true, "aria-label": "Token" }),
    h("button.primary.accent", {}, "Open"));
}

/** @param {(text: string) => void} take @returns {(event: any) => void} */
const submitted = (take) => (event) => {
  event.preventDefault();
  take(event.target.elements.text.value.trim());
};

addEventListener("hashchange", navigate);
addEventListener("reload", load);
addEventListener("redraw", draw);
navigate();
