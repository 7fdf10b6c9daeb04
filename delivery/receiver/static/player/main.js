// Starts from what is on the disk, and only then asks the receiver.

import * as clock from "./clock.js";
import * as counts from "./counts.js";
import * as media from "./media.js";
import { playlist, refresh, restore } from "./playlist.js";
import { rotate } from "./stage.js";

const SEND_MS = 5 * 60 * 1000;
const TIME = new Intl.DateTimeFormat("en-GB", { timeStyle: "short", timeZone: "Asia/Tokyo" });
let sendAt = 0;
let isReachable = true;

async function exchange() {
  try {
    await refresh();
    isReachable = true;
    clock.save().catch(console.error);
    media.keep(playlist.ads.map((ad) => ad.url)).catch(console.error);
    await counts.settleGuesses().catch(console.error);
    if (performance.now() < sendAt || playlist.refusal) return;
    await counts.send();
    sendAt = performance.now() + SEND_MS;
  } catch (error) {
    if (isReachable) console.warn(error); // Once an outage: the console keeps what it is given.
    [isReachable, sendAt] = [false, 0];
  }
}

async function poll() {
  for (;;) {
    // Uneven, so that screens switched on together drift apart.
    const pause = playlist.poll_seconds * 1000 * (0.9 + Math.random() / 5);
    await Promise.all([exchange().then(drawCard), clock.sleep(pause)]);
    clock.save().catch(console.error);
  }
}

function drawCard() {
  const find = (selector) => document.querySelector(`#idle ${selector}`);
  find("time").textContent = TIME.format(clock.now());
  find("h1").textContent = playlist.school || "";
  find(".refusal").textContent = playlist.refusal || "";
  find(".unreachable").hidden = isReachable;
}

function stayAwake() {
  if (!document.hidden && navigator.wakeLock) navigator.wakeLock.request().catch(console.warn); // compat: asked first
}

function start() {
  rotate();
  poll();
  drawCard();
  setInterval(drawCard, 1000);
  stayAwake();
  document.addEventListener("visibilitychange", stayAwake);
  document.addEventListener("click", () => document.documentElement.requestFullscreen().catch(console.warn));
  // Browsers offer these two only over https and on localhost.
  if (navigator.serviceWorker) navigator.serviceWorker.register("worker.js").catch(console.warn);
  if (navigator.storage) navigator.storage.persist();
}

Promise.all([clock.restore(), restore()]).catch(console.error).then(start);
