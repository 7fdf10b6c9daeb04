// Files are downloaded whole and played from the disk, so a video needs no range requests.

import { abortAfter } from "./server.js";
import { files } from "./store.js";

const DOWNLOAD_MS = 10 * 60 * 1000;
const downloading = new Set();
const retried = new Set();

async function download(url) {
  const signal = abortAfter(DOWNLOAD_MS);
  const response = await fetch(url, { credentials: "omit", cache: "reload", signal });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  await files.put(url, await response.blob());
}

async function downloadOnce(url) {
  if (downloading.has(url)) return;
  downloading.add(url);
  try {
    await download(url);
  } catch (error) {
    console.warn(`${url} is not kept for offline use.`, error);
  } finally {
    downloading.delete(url);
  }
}

/** Keeps exactly these files. */
export async function keep(urls) {
  const kept = await files.keys();
  await Promise.all(kept.filter((url) => !urls.includes(url)).map(files.delete));
  urls.filter((url) => !kept.includes(url)).forEach(downloadOnce);
}

/** A copy that will not play may be the download's fault, so it gets one more. */
export function downloadAgain(url) {
  if (!retried.has(url)) downloadOnce(url);
  retried.add(url);
}

/** The kept copy, or else the address itself, which plays from any host while it is up. */
export async function sourceOf(url) {
  const blob = await files.get(url).catch(console.error);
  return blob ? URL.createObjectURL(blob) : url;
}
