// The rotation. An ad leaves only when the next is ready; behind them all is the school's card.

import * as clock from "./clock.js";
import { countPlay, noteFailure } from "./counts.js";
import { downloadAgain } from "./media.js";
import { isOnAir, keyOf, onAir } from "./playlist.js";
import { Slide } from "./slide.js";

const REST_MS = 60 * 1000; // Before a file that failed is tried again.
const IDLE_MS = 500;
const failedAt = new Map();
const hadTheirTurn = new Set();
let showing = null;

export async function rotate() {
  for (;;) {
    const ad = document.hidden ? undefined : nextAd();
    if (ad) {
      await play(ad);
    } else {
      show(null);
      await clock.sleep(IDLE_MS);
    }
  }
}

function nextAd() {
  const ads = onAir().filter((ad) => !(performance.now() - failedAt.get(keyOf(ad)) < REST_MS));
  if (ads.every((ad) => hadTheirTurn.has(ad.placement_id))) hadTheirTurn.clear();
  return ads.find((ad) => !hadTheirTurn.has(ad.placement_id));
}

async function play(ad) {
  hadTheirTurn.add(ad.placement_id);
  const slide = new Slide(ad);
  try {
    await load(slide);
    if (!isOnAir(ad)) return;
    show(slide);
    const [began, from] = [clock.tick(), Date.now()];
    if (await slide.watch()) countPlay(ad, { began, from, until: Date.now() }).catch(console.error);
  } catch (error) {
    if (document.hidden) return; // Browsers put off loading video in a hidden tab.
    failedAt.set(keyOf(ad), performance.now());
    downloadAgain(ad.url);
    noteFailure(ad, error).catch(console.error);
  } finally {
    if (slide !== showing) slide.dispose();
  }
}

/** A slow file holds the last ad on the screen, but not past that ad's end. */
async function load(slide) {
  const guard = setInterval(() => showing && !isOnAir(showing.ad) && show(null), 1000);
  await slide.load().finally(() => clearInterval(guard));
}

function show(slide) {
  if (slide) document.getElementById("stage").append(slide.frame);
  if (showing) showing.dispose();
  showing = slide;
}
