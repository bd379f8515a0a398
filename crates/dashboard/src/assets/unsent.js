// Keeps typed words in sight when their form goes, as it does when a question is answered elsewhere.

const TEXT_FIELDS = 'textarea, input:not([type]), input[type="text"]';

/**
 * The fields that the reader has typed into.
 * @param {ParentNode} within
 */
export function typedFields(within) {
  const fields = /** @type {NodeListOf<HTMLInputElement>} */ (within.querySelectorAll(TEXT_FIELDS));
  return [...fields].filter((field) => field.value !== field.defaultValue);
}

/** What has been typed into the page, and is not being sent. */
export function typedTexts() {
  const isUnsent = (/** @type {HTMLInputElement} */ { form }) => form?.method === "post" && !form.ariaBusy;
  return typedFields(document)
    .filter(isUnsent)
    .map((field) => ({ field, text: field.value }));
}

/** @param {string} text */
export function rescue(text) {
  if (!text.trim()) return;
  const box = Object.assign(document.createElement("div"), { className: "unsent card text stack", role: "alert" });
  const title = Object.assign(document.createElement("b"), { textContent: "This was not sent, and its form has gone" });
  const words = Object.assign(document.createElement("textarea"), {
    value: text,
    readOnly: true,
    ariaLabel: "Unsent text",
    rows: 1,
  });
  const discard = Object.assign(document.createElement("button"), {
    textContent: "Discard",
    onclick: () => box.remove(),
  });
  box.append(title, words, discard);
  document.getElementById("overlay")?.prepend(box);
}
