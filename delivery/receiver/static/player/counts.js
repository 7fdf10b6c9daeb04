// Plays and failures, on the disk until the receiver has answered for them.
// A tally is a running total under a random id, so sending it again changes nothing.

import * as clock from "./clock.js";
import { request } from "./server.js";
import { state } from "./store.js";

const BATCH = 200;
const LONGEST_DETAIL = 200;

const blank = () => ({ tallies: {}, failures: {}, last: null });
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const disk = {
  read: async () => (await state.get("counts")) ?? blank(),
  change: (edit) => state.change("counts", blank(), edit),
};
// What a full or broken disk refused. Its tallies have ids of their own, so the two add up.
const unwritten = blank();
const memory = { read: () => structuredClone(unwritten), change: (edit) => edit(unwritten) };

function record(edit) {
  return disk.change(edit).catch((error) => {
    console.error("The disk refused a count. It is held in memory.", error);
    memory.change(edit);
  });
}

/** `from` and `until` are by the device's clock, which its tabs share. */
export function countPlay(ad, { day, from, until }) {
  return record((counts) => {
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
  return record((counts) => {
    counts.failures[placement_id] = { placement_id, url, detail };
  });
}

export async function send() {
  await sendFrom(memory);
  await sendFrom(disk);
}

async function sendFrom(store) {
  const { tallies, failures } = await store.read();
  const unsent = Object.values(tallies).filter((tally) => tally.plays > tally.sent);
  const failed = Object.values(failures);
  while (unsent.length || failed.length) {
    await sendBatch(store, { counts: unsent.splice(0, BATCH), failures: failed.splice(0, BATCH) });
  }
}

async function sendBatch(store, { counts, failures }) {
  const response = await request("plays", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ counts: counts.map(({ sent, ...tally }) => tally), failures }),
  });
  const answer = await response.json();
  if (answer.counts?.length !== counts.length) throw new Error("The answer is not a receipt.");
  await store.change((held) => {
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
