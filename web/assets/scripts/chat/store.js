// Conversations in IndexedDB, which has room for their images.

import { VERSION } from "./conversation.js";

/** @typedef {import("./conversation.js").Conversation} Conversation */

const STORE = "conversations";
const LISTING = "listing";

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** @returns {Promise<IDBDatabase>} */
function openDatabase() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("fovea", 1);
    request.onupgradeneeded = () => {
      request.result.createObjectStore(STORE, { keyPath: "id" }).createIndex(LISTING, ["updated", "title"]);
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * Settles when the transaction does, since a full store fails only then.
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => T} work
 * @returns {Promise<T>}
 */
async function transact(mode, work) {
  database = database ?? openDatabase();
  const transaction = (await database).transaction(STORE, mode);
  const result = work(transaction.objectStore(STORE));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Newest first. It reads only the index, and so no image. */
export function listConversations() {
  return transact("readonly", (store) => {
    /** @type {{id: string, title: string}[]} */
    const found = [];
    const request = store.index(LISTING).openKeyCursor(null, "prev");
    request.onsuccess = () => {
      const cursor = request.result;
      if (!cursor) return;
      found.push({ id: String(cursor.primaryKey), title: /** @type {[number, string]} */ (cursor.key)[1] });
      cursor.continue();
    };
    return found;
  });
}

/**
 * @param {string} id
 * @returns {Promise<Conversation>}
 */
export async function loadConversation(id) {
  const { result } = await transact("readonly", (store) => store.get(id));
  if (!result) throw new Error("it is not in this browser");
  if (result.version > VERSION) throw new Error("a newer version of fovea saved it");
  return result;
}

/** @param {Conversation} conversation */
export async function saveConversation(conversation) {
  await transact("readwrite", (store) => store.put(conversation));
}

/** @param {string} id */
export async function deleteConversation(id) {
  await transact("readwrite", (store) => store.delete(id));
}
