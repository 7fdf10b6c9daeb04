// Clocks and timers that move only when told, and then as fast as the page can follow.
// Requests, the disk and decoding are real, and take no time: the clocks wait for them.
// `START` is given by simulated_time.py.

const [RealDate, realTimeout] = [Date, setTimeout];
// What outlives a reload: the true time, how wrong the device is, and what was on the screen.
const world = JSON.parse(sessionStorage.world ?? "null") ?? { time: START, error: 0, shown: {} };
addEventListener("pagehide", () => (sessionStorage.world = JSON.stringify(world)));
let [uptime, lastId, waitingFor, isHidden] = [0, 0, 0, false];
const timers = new Map();

Date.now = () => world.time + world.error;
performance.now = () => uptime;
const addTimer = (run, ms, every) => (timers.set(++lastId, { run, at: uptime + Math.round(ms), every }), lastId);
window.setTimeout = (run, ms = 0) => addTimer(run, ms);
window.setInterval = (run, ms) => addTimer(run, ms, ms);
window.clearTimeout = window.clearInterval = (id) => timers.delete(id);
Object.defineProperty(document, "hidden", { get: () => isHidden });

function waitFor(promise) {
  waitingFor += 1;
  promise.catch(() => {}).then(() => (waitingFor -= 1));
  return promise;
}

function waitForEvent(target, ...names) {
  waitFor(new Promise((resolve) => names.forEach((name) => target.addEventListener(name, resolve))));
  return target;
}

function wrap(owner, name, after) {
  const real = owner[name];
  owner[name] = function (...given) {
    return after(real.apply(this, given));
  };
}

const realFetch = fetch;
window.fetch = (path, options) => {
  const headers = { ...options.headers, "Simulated-Time": world.time };
  return waitFor(realFetch(path, path.startsWith("http") ? options : { ...options, headers }));
};
wrap(Response.prototype, "json", waitFor);
wrap(Response.prototype, "blob", waitFor);
wrap(HTMLMediaElement.prototype, "play", waitFor);
wrap(IDBFactory.prototype, "open", (request) => waitForEvent(request, "success", "error"));
wrap(IDBDatabase.prototype, "transaction", (each) => waitForEvent(each, "complete", "abort"));
for (const { prototype } of [HTMLImageElement, HTMLMediaElement]) {
  const { get, set } = Object.getOwnPropertyDescriptor(prototype, "src");
  Object.defineProperty(prototype, "src", {
    get,
    set(address) {
      set.call(waitForEvent(this, "load", "loadeddata", "error"), address);
    },
  });
}

// Notes, apart from the player, each showing: by true day in Japan, placement and whole seconds.
let showing = null;
new MutationObserver(() => {
  const frame = document.querySelector("#stage > :last-child");
  if (frame === (showing?.frame ?? null)) return;
  if (showing) {
    const day = new RealDate(showing.time + 9 * 3600_000).toISOString().slice(0, 10);
    const seconds = Math.floor((uptime - showing.uptime) / 1000);
    const key = `${day} ${showing.frame.dataset.placement} ${seconds}`;
    world.shown[key] = (world.shown[key] ?? 0) + 1;
  }
  showing = frame && { frame, uptime, time: world.time, video: frame.querySelector("video") };
  // Painted, and so decoded, as on a screen.
  waitFor(new Promise((resolve) => requestAnimationFrame(() => realTimeout(resolve))));
}).observe(document, { childList: true, subtree: true });

const { port1, port2 } = new MessageChannel();
const nextTask = () => new Promise((resolve) => ((port1.onmessage = resolve), port2.postMessage(0)));
const pause = () => new Promise((resolve) => realTimeout(resolve, 1));

async function settle() {
  await nextTask();
  while (waitingFor) await pause();
}

/** A video plays at its real speed, so it is only given time to move at all. */
async function letVideoMove() {
  const video = showing?.video;
  const position = video?.currentTime;
  while (video?.isConnected && !video.error && video.currentTime === position) await pause();
}

function moveTo(later) {
  world.time += later - uptime;
  uptime = later;
}

window.simulation = {
  world,

  async run(ms) {
    const end = uptime + ms;
    while (!timers.size) await pause(); // The player has yet to start.
    for (;;) {
      await settle();
      const [id, timer] = [...timers].reduce((first, each) => (each[1].at < first[1].at ? each : first));
      if (timer.at > end) return moveTo(end);
      await letVideoMove();
      moveTo(timer.at);
      if (timer.every) timer.at += timer.every;
      else timers.delete(id);
      timer.run();
    }
  },

  hide(is) {
    isHidden = is;
    document.dispatchEvent(new Event("visibilitychange"));
  },
};
