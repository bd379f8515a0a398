// Saves what was put into a form and not yet sent, so that it survives a visit to another page, or a
// closed tab.

import { forgetFiles, keepFiles, restoreFiles } from "./files.js";
import { idInRoom, roomOf } from "./rooms.js";
import { typedFields } from "./unsent.js";

/** @typedef {{ savedAt: number, values: Record<string, any> }} Draft */

const FIELDS = ':is(textarea, select, input:not([type="hidden"], [data-toggle]))[name]';
const LIFETIME_MS = 30 * 86_400_000;

/** @type {WeakSet<Element>} */
const restored = new WeakSet();

/** @param {HTMLFormElement} form */
export const draftName = (form) => `draft ${roomOf(form)} ${idInRoom(form)}`;

/**
 * @param {string} name
 * @returns {Draft | null}
 */
const read = (name) => JSON.parse(localStorage.getItem(name) ?? "null");

/** @param {HTMLFormElement} form */
const fieldsOf = (form) => [.../** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll(FIELDS))];

/** @param {HTMLInputElement} field */
const isBox = (field) => field.type === "checkbox" || field.type === "radio";

/** @param {HTMLInputElement} field */
const nameOf = (field) => (isBox(field) ? `${field.name} ${field.value}` : field.name);

/**
 * Selects a value, adding it if the list lacks it. Otherwise the list would fall back to another recipient.
 * @param {HTMLSelectElement} list
 * @param {string} value
 */
export function choose(list, value) {
  list.value = value;
  if (list.value !== value) list.add(new Option(value.replaceAll(",", ", "), value, false, true));
}

export function restoreDrafts() {
  for (const form of document.forms) {
    const name = draftName(form);
    const values = read(name)?.values;
    const fields = fieldsOf(form).filter((field) => !restored.has(field));
    for (const field of fields) restored.add(field);
    if (!values) continue;
    for (const field of fields.filter((field) => !("query" in field.dataset))) {
      const value = values[nameOf(field)];
      if (field.files) restoreFiles(name, field);
      // A box that the draft does not know is unticked, so that a seat that joined later is not
      // included unnoticed.
      else if (isBox(field)) field.checked = Boolean(value);
      else if (field instanceof HTMLSelectElement) choose(field, value ?? field.value);
      else if (value !== undefined) field.value = value;
    }
    // A choice that changes what the page shows is made again, unless the address has made one.
    const choice = fields.find((field) => "query" in field.dataset && values[nameOf(field)]);
    if (choice && !choice.checked && !location.search) {
      choice.checked = true;
      choice.dispatchEvent(new Event("change", { bubbles: true }));
    }
  }
}

/** @param {string} name */
export function forgetDraft(name) {
  localStorage.removeItem(name);
  return forgetFiles(name);
}

/** @param {HTMLFormElement} form */
export function saveDraft(form) {
  const name = draftName(form);
  const fields = fieldsOf(form);
  const typed = typedFields(form);
  // A form with nothing but a recipient is not saved, so that an old one cannot override the one in
  // the page's address.
  if (typed.length === 0 && !fields.some((field) => "query" in field.dataset)) return void forgetDraft(name);
  const values = read(name)?.values ?? {};
  for (const field of fields.filter((field) => !field.files)) {
    // A text that was left as it came is not saved, since it may have changed by the next visit.
    const isKept = typed.includes(field) || field instanceof HTMLSelectElement;
    if (isBox(field)) values[nameOf(field)] = field.checked;
    else values[nameOf(field)] = isKept ? field.value : undefined;
  }
  localStorage.setItem(name, JSON.stringify({ savedAt: Date.now(), values }));
}

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  if (form?.method !== "post") return;
  // Assigning `checked` marks the box as edited, so that a live update of its default does not
  // change it.
  for (const box of fieldsOf(form).filter(isBox)) box.checked = Boolean(box.checked);
  saveDraft(form);
  if (target instanceof HTMLInputElement && target.files) keepFiles(draftName(form), target.files);
});

for (const name of Object.keys(localStorage).filter((name) => name.startsWith("draft "))) {
  if (Date.now() - (read(name)?.savedAt ?? 0) > LIFETIME_MS) forgetDraft(name);
}
