// Sends each form to the API as JSON. A field named `a[]` is added to the list `a`, and one named
// `a.b` to the object `a`. These attributes change how a form is sent:
//
// On a field, `data-list` splits it at commas, or with "lines" at line breaks. `data-flag` sends
// `true`, `data-number` sends a number, `data-attachment` sends it as a file of that name, and
// `data-if` sends it only if that box is ticked. An empty field is left out, unless it is required or
// has `data-always`. A box with `data-toggle` follows the room, and is sent only if the reader changed it.
//
// On a button or form, `data-done` is the message for success, `data-needs` names a field that must
// be filled in, and `data-then` or `data-opens` is the page to go to next. `data-default` marks the
// button that Ctrl+Enter presses, and `data-weighty` one that must not be clicked by accident; see live.js.

import { draftName, forgetDraft, saveDraft } from "./drafts.js";
import { textOf } from "./files.js";
import { fetchWithKey } from "./key.js";
import { refresh } from "./live.js";
import { toast } from "./notices.js";
import { rescue, typedFields } from "./unsent.js";

/** @typedef {Record<string, any>} Json */

const NO_ANSWER = "The server did not answer. What you typed is kept. Send it again: it will not be done twice.";

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} button
 */
async function toJson(form, button) {
  /** @type {Json} */
  const json = {};
  /** @param {string} name @returns {unknown[]} */
  const list = (name) => {
    json[name] ??= [];
    return json[name];
  };
  const fields = /** @type {NodeListOf<HTMLInputElement>} */ (
    form.querySelectorAll(":is(input, textarea, select)[name]")
  );
  for (const field of fields) {
    const { name, value, dataset } = field;
    if ("toggle" in dataset) {
      if (field.checked !== field.defaultChecked) json[name] = field.checked;
      continue;
    }
    const items = name.endsWith("[]") ? list(name.slice(0, -2)) : null;
    const isOff = ["checkbox", "radio"].includes(field.type) && !field.checked;
    if (isOff || !value.trim() || (dataset.if && !form.querySelector(`#${dataset.if}:checked`))) continue;
    const [outer, inner] = name.split(".");
    // A comma inside a glob's `{a,b}` does not split it.
    const separator = dataset.list === "lines" ? "\n" : /,(?![^{]*\})/;
    const parts = "list" in dataset ? value.split(separator).map((part) => part.trim()) : [value];
    if (items) items.push(...parts.filter(Boolean));
    else if ("flag" in dataset) json[name] = true;
    else if (inner) json[outer] = { ...json[outer], [inner]: value };
    else if (dataset.attachment) list(name).push({ name: dataset.attachment, body: value });
    else if (field.files)
      for (const file of field.files) list(name).push({ name: file.name, body: await textOf(file) });
    else json[name] = "number" in dataset ? Number(value) : value;
  }
  if (button.name) json[button.name] = "flag" in button.dataset ? true : button.value;
  for (const { name, required, dataset } of fields) {
    if ((required || "always" in dataset) && !name.endsWith("[]")) json[name] ??= "";
  }
  return json;
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} button
 * @param {string} draft
 * @returns {Promise<Json>}
 */
async function post(form, button, draft) {
  const json = await toJson(form, button);
  const { needs } = button.dataset;
  if (needs && !json[needs]) {
    /** @type {HTMLElement | null} */ (form.querySelector(`[name="${needs}"]`))?.focus();
    throw new Error(`Write ${needs === "text" ? "an answer" : `a ${needs}`} first.`);
  }
  // The key lasts until a send has succeeded, so the server knows a repeat of one whose answer was lost.
  const keyName = `sending ${draft}`;
  const key = localStorage.getItem(keyName) ?? crypto.randomUUID();
  localStorage.setItem(keyName, key);
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  const sent = fetchWithKey(button.getAttribute("formaction") ?? form.action, {
    method: "POST",
    headers,
    body: JSON.stringify(json),
  });
  const answer = await sent
    .then((response) => response.json())
    .catch(() => {
      throw new Error(NO_ANSWER);
    });
  const { error } = answer;
  if (error) throw new Error(`${error.cause} ${error.remedy} ${error.on_page ?? ""}`.trim().replaceAll("`", ""));
  localStorage.removeItem(keyName);
  return answer;
}

/**
 * Empties a form that has been sent, but for its recipient and what was typed while it was on its way.
 * @param {HTMLFormElement} form
 * @param {Map<HTMLInputElement, string>} sent
 */
function clear(form, sent) {
  const later = typedFields(form).map((field) => {
    const before = field.defaultValue ? undefined : sent.get(field);
    const isContinued = before !== undefined && field.value.startsWith(before);
    const text = isContinued ? field.value.slice(before.length).trimStart() : field.value;
    return { field, text: field.value === sent.get(field) ? "" : text };
  });
  const recipient = form.querySelector("select")?.value;
  form.reset();
  // The message after a private one is private too.
  for (const select of form.querySelectorAll("select")) select.value = recipient ?? "";
  for (const { field, text } of later.filter(({ text }) => text)) {
    field.value = text;
    if (form.isConnected) saveDraft(form);
    else rescue(text);
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} button
 */
async function send(form, button) {
  const refusal = /** @type {Element} */ (form.querySelector(".refusal"));
  const draft = draftName(form);
  const typed = new Map(typedFields(form).map((field) => [field, field.value]));
  refusal.textContent = "";
  form.ariaBusy = "true";
  try {
    const answer = await post(form, button, draft);
    const forgotten = forgetDraft(draft);
    clear(form, typed);
    const done = (button.dataset.done ?? form.dataset.done ?? "").replace("{to}", () => answer.to.join(", "));
    const said = [done, ...(answer.remarks ?? [])].join(" ").trim();
    const next = form.dataset.opens ? form.dataset.opens + answer.id : button.dataset.then;
    toast(said, Boolean(next));
    if (next) return void forgotten.finally(() => location.assign(next));
    (form.isConnected ? form : document).dispatchEvent(new Event("acted", { bubbles: true }));
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    refusal.textContent = message;
    if (!form.isConnected) for (const field of typedFields(form)) rescue(field.value);
    // The next update may remove this form, so the error is also shown as a toast.
    if (button.hasAttribute("data-weighty")) toast(message, false);
  }
  form.ariaBusy = null;
  refresh();
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (button instanceof HTMLButtonElement && !button.ariaDisabled && !form.ariaBusy) send(form, button);
});

// Ctrl+Enter never chooses among several buttons, so that a note meant for rejecting never approves.
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key !== "Enter" || !(ctrlKey || metaKey) || !(target instanceof HTMLTextAreaElement)) return;
  const buttons = [...(target.form?.querySelectorAll("button") ?? [])];
  buttons.find((button) => buttons.length === 1 || "default" in button.dataset)?.click();
});

// A choice that changes what the page shows goes into its address.
document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement && "query" in target.dataset)) return;
  history.replaceState(null, "", `?${new URLSearchParams({ [target.name]: target.value })}`);
  refresh();
});
