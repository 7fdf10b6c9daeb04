// The last playlist that the receiver gave. Only another one, or a revocation, replaces it.

import * as clock from "./clock.js";
import { AddressRefused, request } from "./server.js";
import { state } from "./store.js";

export let playlist = { ads: [], poll_seconds: 30 };

export async function restore() {
  playlist = (await state.get("playlist")) || playlist;
}

export async function refresh() {
  try {
    playlist = await latest();
  } catch (error) {
    if (!(error instanceof AddressRefused)) throw error;
    playlist = { ads: [], poll_seconds: playlist.poll_seconds, refusal: error.message };
  }
  await state.put("playlist", playlist).catch(console.error);
}

async function latest() {
  const headers = playlist.etag ? { "If-None-Match": playlist.etag } : {};
  const response = await request("playlist", { headers });
  if (response.status === 304) return playlist;
  const given = await response.json();
  if (!Array.isArray(given.ads) || !(given.poll_seconds > 0)) {
    throw new Error("The answer is not a playlist.");
  }
  return { ...given, etag: response.headers.get("ETag") };
}

export function onAir() {
  const now = clock.now();
  return playlist.ads.filter(
    (ad) => Date.parse(ad.starts_at) <= now && (!ad.ends_at || now < Date.parse(ad.ends_at)),
  );
}

export const keyOf = (ad) => `${ad.placement_id} ${ad.url}`;
export const isOnAir = (ad) => onAir().some((each) => keyOf(each) === keyOf(ad));
