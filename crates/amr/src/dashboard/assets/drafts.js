// Keeps what was typed and not yet sent, through a reload or a visit to another page.

const FIELDS = 'form[method="post"] :is(textarea, select, input[name="topic"])';

/** @type {WeakSet<Element>} */
const restored = new WeakSet();

/** @typedef {HTMLTextAreaElement | HTMLSelectElement | HTMLInputElement} Field */

/** @param {Field} field */
const keyOf = (field) => `${document.body.dataset.room} ${field.form?.id} ${field.name}`;

export function restoreDrafts() {
  for (const field of /** @type {NodeListOf<Field>} */ (document.querySelectorAll(FIELDS))) {
    const draft = restored.has(field) ? null : sessionStorage.getItem(keyOf(field));
    restored.add(field);
    if (draft !== null) field.value = draft;
  }
}

/** @param {HTMLFormElement} form */
export function forgetDrafts(form) {
  for (const field of /** @type {NodeListOf<Field>} */ (form.querySelectorAll(FIELDS))) {
    // The recipient stays, so that the next private message is private too.
    if (!(field instanceof HTMLSelectElement)) sessionStorage.removeItem(keyOf(field));
  }
}

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof Element && target.matches(FIELDS))) return;
  const field = /** @type {Field} */ (target);
  sessionStorage.setItem(keyOf(field), field.value);
});
