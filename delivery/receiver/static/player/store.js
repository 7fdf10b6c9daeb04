// IndexedDB, with one database for each screen's address.

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

let opened;

function open() {
  const request = indexedDB.open(`keiji-player:${location.pathname}`);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("state");
    request.result.createObjectStore("files");
  };
  return settled(request);
}

/** Resolves once committed. After a failure, the next call opens the database anew. */
async function transact(name, mode, work) {
  try {
    opened = opened || open();
    const database = await opened;
    // Browsers that do not know this option are always strict.
    const transaction = database.transaction(name, mode, { durability: "strict" });
    const request = work(transaction.objectStore(name));
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    return request.result;
  } catch (error) {
    opened = undefined;
    throw error;
  }
}

const table = (name) => ({
  get: (key) => transact(name, "readonly", (rows) => rows.get(key)),
  keys: () => transact(name, "readonly", (rows) => rows.getAllKeys()),
  put: (key, value) => transact(name, "readwrite", (rows) => rows.put(value, key)),
  delete: (key) => transact(name, "readwrite", (rows) => rows.delete(key)),

  /** Lets `edit` alter a value in place, in one transaction, so that tabs take turns. */
  async change(key, initial, edit) {
    let outcome;
    await transact(name, "readwrite", (rows) => {
      const request = rows.get(key);
      request.onsuccess = () => {
        const value = request.result || initial;
        outcome = edit(value);
        rows.put(value, key);
      };
      return request;
    });
    return outcome;
  },
});

export const state = table("state");
export const files = table("files");
