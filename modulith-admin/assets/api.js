// Talks to the JSON API, and describes what it answers.

/**
 * @typedef {{ incomplete: number, estimated: boolean, failed: number, abandoned: number, blocked_keys: number,
 *   parked: number, lag_seconds: number, oldest_seconds: number }} Backlog
 * @typedef {{ id: string, event_types: string[], module: string | null, sources: Record<string, string>,
 *   topic: string | null, paused: boolean, rebuilding: boolean, delivered_by: string[], orphaned: boolean, backlog: Backlog }} Listener
 * @typedef {{ id: string, name: string, started: string, alive: boolean, leaving: boolean, delivers: boolean,
 *   lanes: Record<string, number[]> }} Instance
 * @typedef {{ kind: string, listener: string | null, message: string }} Problem
 * @typedef {{ date: string, health: { status: string, problems: Problem[] }, listeners: Listener[],
 *   instances: Instance[], may_write: boolean }} Report
 * @typedef {{ id: number, event_id: string, listener_id: string, event_type: string, ordering_key: string | null,
 *   serialized_event: string, metadata: Record<string, string>, status: string, parked: boolean,
 *   publication_date: string, completion_date: string | null, completion_attempts: number,
 *   last_resubmission_date: string | null, next_attempt_date: string | null, last_error: string | null }} Row
 * @typedef {{ start: string, seconds: number, handled: number, failed: number, backlog: number,
 *   lag_seconds: number }} Activity
 * @typedef {{ listener: string, pattern: string, ids: number[], failed: number, abandoned: number, partial: boolean,
 *   since: string, example: Row }} FailureGroup
 * @typedef {{ head: Row, behind: number }} BlockedKey
 * @typedef {Record<string, string>} Params
 * @typedef {Record<string, string | number | number[] | null | undefined>} Selection
 */

const PATIENCE_MS = 15_000;

export class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Keeps a token for this tab. Unlike a cookie, no other site can make the browser send it. @param {string} token */
export const signIn = (token) => sessionStorage.setItem("token", token.replace(/[^!-~]/g, ""));

export const hasToken = () => Boolean(sessionStorage.getItem("token"));

/** @param {Selection} values */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @param {string} path @param {Selection} params */
export const get = (path, params = {}) => send(path + query(params), { signal: AbortSignal.timeout(PATIENCE_MS) });

/** @param {string} path @param {object} body */
export const post = (path, body) => send(path, { method: "POST", body: JSON.stringify(body) });

/** @param {string} path @param {RequestInit} request @returns {Promise<any>} */
async function send(path, request) {
  const headers = new Headers({ "content-type": "application/json" });
  if (hasToken()) headers.set("authorization", `Bearer ${sessionStorage.getItem("token")}`);
  const response = await fetch(`api/${path}`, { ...request, headers }).catch(() => {
    throw new ApiError(0, "the server does not answer");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw new ApiError(response.status, body?.error ?? `the server answered ${response.status} without JSON`);
}
