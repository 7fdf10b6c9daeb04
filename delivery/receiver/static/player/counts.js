// Plays and failures, on the disk until the receiver has answered for them.
// A tally is a running total under a random id, so sending it again changes nothing.

import * as clock from "./clock.js";
import { request } from "./server.js";
import { state } from "./store.js";

const BATCH = 200;
const LONGEST_DETAIL = 200;

const change = (edit) => state.change("counts", { tallies: {}, failures: {}, last: null }, edit);
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** `from` and `until` are by the device's clock, which its tabs share. */
export function countPlay(ad, { day, from, until }) {
  return change((counts) => {
    // Two windows on one address are still one screen.
    if (counts.last && from < counts.last.until && counts.last.from < until) return;
    counts.last = { from, until };
    const { placement_id } = ad;
    const fresh = { tally_id: newId(), placement_id, day, plays: 0, seconds: 0, sent: 0 };
    const tally = (counts.tallies[`${day} ${placement_id}`] ??= fresh);
    tally.plays += 1;
    tally.seconds += ad.seconds;
    delete counts.failures[placement_id];
  });
}

export function noteFailure({ placement_id, url }, error) {
  const detail = (error.message || error.name).slice(0, LONGEST_DETAIL);
  return change((counts) => {
    counts.failures[placement_id] = { placement_id, url, detail };
  });
}

export async function send() {
  const { tallies, failures } = (await state.get("counts")) ?? { tallies: {}, failures: {} };
  const unsent = Object.values(tallies).filter((tally) => tally.plays > tally.sent);
  const failed = Object.values(failures);
  while (unsent.length || failed.length) {
    await sendBatch({ counts: unsent.splice(0, BATCH), failures: failed.splice(0, BATCH) });
  }
}

async function sendBatch({ counts, failures }) {
  const response = await request("plays", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ counts: counts.map(({ sent, ...tally }) => tally), failures }),
  });
  const answer = await response.json();
  if (answer.counts?.length !== counts.length) throw new Error("The answer is not a receipt.");
  await change((held) => {
    counts.forEach((tally, index) => settle(held.tallies, tally, answer.counts[index]));
    for (const failure of failures) delete held.failures[failure.placement_id];
    forgetSettledDays(held.tallies);
  });
}

function settle(tallies, sent, result) {
  if (result.status === "rejected") console.warn("A count was rejected.", sent, result);
  if (result.reason === "future_day") return; // Real plays under a fast clock: the day will come.
  const tally = tallies[`${sent.day} ${sent.placement_id}`];
  if (tally?.tally_id === sent.tally_id) tally.sent = Math.max(tally.sent, sent.plays);
}

function forgetSettledDays(tallies) {
  const today = clock.dayOf(clock.now());
  for (const [key, tally] of Object.entries(tallies)) {
    if (tally.day < today && tally.sent === tally.plays) delete tallies[key];
  }
}
