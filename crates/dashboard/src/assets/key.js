// Stores the Director's key and adds it to requests. It is in local storage, which pages on other
// ports cannot read.

const meta = /** @type {HTMLMetaElement} */ (document.querySelector('meta[name="amr-key"]'));
const storageName = meta.dataset.storage ?? "";

/** @param {string} key */
export const storeKey = (key) => localStorage.setItem(storageName, key);
export const hasKey = () => localStorage.getItem(storageName) !== null;

/** @param {string} room */
export const storeRoom = (room) => localStorage.setItem(`${storageName} room`, room);
/** The room that was signed in to, or shown, last. */
export const lastRoom = () => localStorage.getItem(`${storageName} room`);

if (meta.content) storeKey(meta.content);
if (meta.dataset.room) storeRoom(meta.dataset.room);
meta.remove();

/**
 * @param {string} url
 * @param {{ method?: string, headers?: Record<string, string>, body?: string }} [request]
 */
export function fetchWithKey(url, request = {}) {
  const authorization = `Bearer ${localStorage.getItem(storageName)}`;
  // "same-origin" ensures that the key is never sent to another server, whatever the URL.
  return fetch(url, { ...request, mode: "same-origin", headers: { ...request.headers, authorization } });
}
