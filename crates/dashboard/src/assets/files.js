// Keeps the files that are attached to a draft, and reads them as text.

/** How many bytes of a file may be undecodable, as on the command line. */
const MAX_INVALID_BYTES = 3;

/** Local storage holds only text, so files go into the browser's cache. */
const shelf = () => caches.open("drafts");

/** @param {string} draft */
const placeOf = (draft) => `/drafts/${encodeURIComponent(draft)}`;

/**
 * @param {string} draft
 * @param {FileList} files
 */
export async function keepFiles(draft, files) {
  const parcel = new FormData();
  for (const file of files) parcel.append("file", file);
  await (await shelf()).put(placeOf(draft), new Response(parcel));
}

/**
 * @param {string} draft
 * @param {HTMLInputElement} field
 */
export async function restoreFiles(draft, field) {
  const parcel = await (await (await shelf()).match(placeOf(draft)))?.formData();
  const chosen = new DataTransfer();
  for (const file of parcel?.getAll("file") ?? []) chosen.items.add(/** @type {File} */ (file));
  if (!field.files?.length) field.files = chosen.files;
}

/** @param {string} draft */
export const forgetFiles = async (draft) => (await shelf()).delete(placeOf(draft));

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
export async function textOf(file) {
  // FileReader reads UTF-8, unless a byte order mark names another encoding.
  const reader = new FileReader();
  reader.readAsText(file, "utf-8");
  await new Promise((done) => reader.addEventListener("loadend", done));
  if (typeof reader.result !== "string") throw new Error(`${file.name} cannot be read. Attach it again.`);
  const text = reader.result;
  if (text.includes("\0") || text.split("\ufffd").length - 1 > MAX_INVALID_BYTES) {
    const line = text.split("\n").findIndex((line) => line.includes("\0") || line.includes("\ufffd")) + 1;
    throw new Error(`${file.name} is not UTF-8 text: see line ${line}. Save it as that, or attach another file.`);
  }
  return text;
}
