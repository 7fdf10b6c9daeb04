// Keeps the player's own files, so that it loads with the server down. Ads are in IndexedDB.

const FILES = [self.registration.scope, ..."{{ files|join:' '|escapejs }}".split(" ")];
const PREFIX = `${self.registration.scope} `;
// A new release changes this line, and so installs all its files together or not at all.
const CACHE = `${PREFIX}{{ version }}`;

async function install() {
  const cache = await caches.open(CACHE);
  await cache.addAll(FILES.map((file) => new Request(file, { cache: "reload" })));
  await self.skipWaiting();
}

async function dropOldReleases() {
  const old = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(old.map((name) => caches.delete(name)));
}

async function answer(request) {
  const options = { cacheName: CACHE, ignoreSearch: true, ignoreVary: true };
  return (await caches.match(request, options)) || fetch(request);
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(dropOldReleases()));
self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (["document", "script", "style"].includes(request.destination)) event.respondWith(answer(request));
});
