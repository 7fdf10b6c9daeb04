// The server's time. A screen's own clock may be wrong, and may start again after a power cut.

import { state } from "./store.js";

const TOKYO_MS = 9 * 3600_000;
let offset = 0;
let latest = 0;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const dayOf = (time) => new Date(time + TOKYO_MS).toISOString().slice(0, 10);

/** Only the server can move it back, so an ad that has ended stays ended. */
export function now() {
  offset = Math.max(offset, latest - Date.now());
  latest = Date.now() + offset;
  return latest;
}

export function set(serverTime) {
  if (Number.isNaN(serverTime)) return;
  offset = serverTime - Date.now();
  latest = serverTime;
}

export function save() {
  now();
  return state.put("clock", { offset, latest });
}

export async function restore() {
  ({ offset, latest } = (await state.get("clock")) ?? { offset, latest });
}
