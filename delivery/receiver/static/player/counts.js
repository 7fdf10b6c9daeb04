// Plays and failures, on the disk until the receiver has answered for them.
// A tally is a running total under a random id, so sending it again changes nothing.
// Plays whose day is a guess have tallies apart, which wait for the server to tell the time.

import * as clock from "./clock.js";
import { request } from "./server.js";
import { state } from "./store.js";

const BATCH = 200;
const LONGEST_DETAIL = 200;
const MOST_MARKS = 50000; // Four days of 7-second ads, in about 2 MB.

const blank = () => ({ tallies: {}, failures: {}, last: null });
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const WINDOW = newId();

const disk = {
  read: async () => (await state.get("counts")) || blank(),
  change: (edit) => state.change("counts", blank(), edit),
};
// What a full or broken disk refused. Its tallies have ids of their own, so the two add up.
const unwritten = blank();
const memory = { read: () => JSON.parse(JSON.stringify(unwritten)), change: (edit) => edit(unwritten) };
// When each play with a guessed day began. Ticks do not outlive the page, so neither do these.
let marks = [];

function record(edit) {
  return disk.change(edit).catch((error) => {
    console.error("The disk refused a count. It is held in memory.", error);
    return memory.change(edit);
  });
}

function add(tallies, { placement_id, day, plays, seconds, isGuess }) {
  const key = `${day} ${placement_id}${isGuess ? " guess" : ""}`;
  if (!tallies[key]) {
    tallies[key] = { tally_id: newId(), placement_id, day, plays: 0, seconds: 0, sent: 0, isGuess };
  }
  tallies[key].plays += plays;
  tallies[key].seconds += seconds;
  return tallies[key].tally_id;
}

/** `began` is a tick. `from` and `until` are by the device's clock, which its windows share. */
export async function countPlay({ placement_id, seconds }, { began, from, until }) {
  const [day, isGuess] = [clock.dayOf(clock.timeOf(began)), clock.isGuess];
  const id = await record((counts) => {
    // Two windows on one address are still one screen.
    const { last } = counts;
    if (last && last.window !== WINDOW && from < last.until && last.from < until) return null;
    counts.last = { from, until, window: WINDOW };
    delete counts.failures[placement_id];
    return add(counts.tallies, { placement_id, day, plays: 1, seconds, isGuess });
  });
  if (id && isGuess && marks.length < MOST_MARKS) marks.push({ id, began, seconds });
}

/** For when the server has answered. A play with no mark, as from before a restart, keeps its day. */
export async function settleGuesses() {
  for (const store of [memory, disk]) {
    const { tallies } = await store.read();
    if (Object.values(tallies).some((tally) => tally.isGuess)) await store.change(redate);
  }
  marks = [];
}

/** One transaction, on tallies that were never sent: no play is lost or counted twice. */
function redate({ tallies }) {
  for (const [key, guess] of Object.entries(tallies).filter(([, tally]) => tally.isGuess)) {
    delete tallies[key];
    const rest = { ...guess, isGuess: false };
    for (const { began, seconds } of marks.filter(({ id }) => id === guess.tally_id)) {
      add(tallies, { ...rest, day: clock.dayOf(clock.timeOf(began)), plays: 1, seconds });
      rest.plays -= 1;
      rest.seconds -= seconds;
    }
    if (rest.plays) add(tallies, rest);
  }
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
  const unsent = Object.values(tallies).filter((tally) => !tally.isGuess && tally.plays > tally.sent);
  const failed = Object.values(failures);
  while (unsent.length || failed.length) {
    await sendBatch(store, { counts: unsent.splice(0, BATCH), failures: failed.splice(0, BATCH) });
  }
}

async function sendBatch(store, { counts, failures }) {
  const response = await request("plays", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ counts: counts.map(({ sent, isGuess, ...tally }) => tally), failures }),
  });
  const answer = await response.json();
  if (!answer.counts || answer.counts.length !== counts.length) {
    throw new Error("The answer is not a receipt.");
  }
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
  if (tally && tally.tally_id === sent.tally_id) tally.sent = Math.max(tally.sent, sent.plays);
}

function forgetSettledDays(tallies) {
  const today = clock.dayOf(clock.now());
  for (const [key, tally] of Object.entries(tallies)) {
    if (tally.day < today && tally.sent === tally.plays) delete tallies[key];
  }
}
