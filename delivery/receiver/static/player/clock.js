// The server's time, carried between its answers by a clock that nobody can set.
// The device's own clock may be wrong, and is asked only how long the device was off or asleep.

import { state } from "./store.js";

const MINUTE_MS = 60 * 1000;
const HOUR_MS = 60 * MINUTE_MS;
const TOKYO_MS = 9 * HOUR_MS;
const LEAP_MS = 5000; // The two clocks drift apart by far less between two readings.
const LONGEST_OFF_MS = 400 * 24 * HOUR_MS; // Any longer, and it is the device's clock that is wrong.

let slept = 0; // On most devices, performance.now() stands still meanwhile.
let origin = Date.now() - performance.now(); // The time at tick 0.
let previous = reading();

/** From a start, or a leap of the device's clock, until the server next answers. */
export let isGuess = true;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const dayOf = (time) => new Date(time + TOKYO_MS).toISOString().slice(0, 10);
export const now = () => timeOf(tick());

/** When that tick was, by all that is known now. */
export const timeOf = (someTick) => origin + someTick;

/** Marks this moment. Ticks only ever grow, and mean nothing to another window. */
export function tick() {
  const [before, after] = [previous, reading()];
  const leap = after.lead - before.lead;
  previous = after;
  if (Math.abs(leap) > LEAP_MS) noteLeap(leap, before.isHidden || after.isHidden);
  return performance.now() + slept;
}

function reading() {
  return { lead: Date.now() - performance.now(), isHidden: document.hidden };
}

/** A sleep looks just like a clock that was put forward, but that it hides the page. */
function noteLeap(leap, wasHidden) {
  const wasPutRight = Math.abs(previous.lead - (origin + slept)) < MINUTE_MS;
  if (wasHidden && !wasPutRight && leap > 0 && leap < LONGEST_OFF_MS) slept += leap;
  isGuess = true;
  save().catch(console.error); // Or a restart would apply the old offset to the new clock.
}

export function set(serverTime) {
  if (Number.isNaN(serverTime)) return;
  origin = serverTime - tick();
  isGuess = false;
}

export function save() {
  const latest = now();
  return state.put("clock", { offset: latest - Date.now(), latest });
}

/** Never before the last time known, so an ad that has ended stays ended. */
export async function restore() {
  const saved = await state.get("clock");
  if (!saved) return;
  const { offset, latest } = saved;
  // The device's clock is as wrong as it was, or it was put right, or it tells nothing.
  const guess = [Date.now() + offset, Date.now()].find(
    (time) => latest - HOUR_MS < time && time < latest + LONGEST_OFF_MS,
  );
  origin = Math.max(guess || latest, latest) - tick();
}

document.addEventListener("visibilitychange", tick);
