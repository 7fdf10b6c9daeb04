// Requests to the screen's own address.

import * as clock from "./clock.js";

const PATIENCE_MS = 20 * 1000;

/** The receiver itself says that the address is void. A proxy's 404 says no such thing. */
export class AddressRefused extends Error {}

export function abortAfter(ms) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), ms);
  return controller.signal;
}

export async function request(path, options) {
  const signal = abortAfter(PATIENCE_MS);
  const response = await fetch(path, { cache: "no-store", signal, ...options });
  clock.set(Date.parse(response.headers.get("Keiji-Time")));
  if (response.ok || response.status === 304) return response;
  const isOurs = response.headers.get("Content-Type") === "application/problem+json";
  if (isOurs && [404, 410].includes(response.status)) {
    throw new AddressRefused((await response.json()).detail);
  }
  throw new Error(`${path}: HTTP ${response.status}`);
}
