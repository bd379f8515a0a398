// Autocompletes @seat in a message. Mentions at the start of a message also set its recipients.

import { choose } from "./drafts.js";

const list = () => /** @type {HTMLElement} */ (document.getElementById("mentions"));

/** @param {EventTarget | null} target */
const boxOf = (target) => (target instanceof HTMLTextAreaElement && target.id === "body" ? target : null);

const seats = () => [...document.querySelectorAll("#seat-names option")].map((option) => option.textContent ?? "");

/** @param {HTMLTextAreaElement} box */
const typedName = (box) => /(?:^|\s)@([\w-]*)$/.exec(box.value.slice(0, box.selectionStart))?.[1];

/**
 * @param {HTMLTextAreaElement} box
 * @param {string[]} names
 * @param {number} chosen
 */
function offer(box, names, chosen) {
  const options = names.map((name, place) => {
    const option = document.createElement("li");
    Object.assign(option, { id: `mention-${name}`, role: "option", ariaSelected: String(place === chosen) });
    option.textContent = name;
    return option;
  });
  list().replaceChildren(...options);
  list().hidden = names.length === 0;
  if (options[chosen]) box.setAttribute("aria-activedescendant", options[chosen].id);
  else box.removeAttribute("aria-activedescendant");
  options[chosen]?.scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLTextAreaElement} box
 * @param {string} name
 */
function complete(box, name) {
  const end = box.selectionStart;
  box.setRangeText(`${name} `, end - (typedName(box) ?? "").length, end, "end");
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

const recipients = () => /** @type {HTMLSelectElement | null} */ (document.querySelector("select#to"));

/**
 * The names that a message begins with. Any mark may follow the last, as in `@codex?`, and one that
 * is still being typed counts once it is a seat's. A name in a quotation, or on a later line, is only text.
 * @param {string} text
 */
function leadingMentions(text) {
  const lead = /^\s*@[\w-]+(?:[ ,]+@[\w-]+)*/.exec(text)?.[0].toLowerCase() ?? "";
  const names = lead.match(/[\w-]+/g)?.slice() ?? [];
  if (lead.length === text.length && !seats().includes(names.at(-1) ?? "")) names.pop();
  return names.join(",").replace(/^everyone$/, "all");
}

export function nameRecipient() {
  const to = recipients();
  const send = document.getElementById("send");
  if (to && send) send.textContent = `Send to ${to.value === "all" ? "everyone" : to.value.replaceAll(",", ", ")}`;
}

let mentioned = "";

document.addEventListener("beforeinput", ({ target }) => {
  mentioned = leadingMentions(boxOf(target)?.value ?? "");
});

/** @param {Event} event */
function followTyping({ target }) {
  const box = boxOf(target);
  const to = recipients();
  if (box && to) {
    const typed = typedName(box)?.toLowerCase();
    offer(box, typed === undefined ? [] : seats().filter((seat) => seat.startsWith(typed)), 0);
    // A misspelt name becomes the recipient too, so that the message is refused and does not go
    // to everyone.
    const names = leadingMentions(box.value);
    if (names && names !== mentioned) choose(to, names);
  }
  nameRecipient();
}

// This runs in the capture phase, before drafts.js saves the draft, so that the new recipient is saved too.
document.addEventListener("input", followTyping, true);

document.addEventListener("keydown", (event) => {
  const box = boxOf(event.target);
  if (!box || list().hidden || event.isComposing || event.ctrlKey || event.metaKey) return;
  const options = [...list().children];
  const names = options.map((option) => option.textContent ?? "");
  const chosen = options.findIndex((option) => option.ariaSelected === "true");
  const step = { ArrowDown: 1, ArrowUp: names.length - 1 }[event.key];
  if (step !== undefined) offer(box, names, (chosen + step) % names.length);
  else if (event.key === "Enter" || event.key === "Tab") complete(box, names[chosen]);
  else if (event.key === "Escape") offer(box, [], 0);
  else return;
  event.preventDefault();
});

document.addEventListener("pointerdown", (event) => {
  const box = boxOf(document.getElementById("body"));
  if (!box || !(event.target instanceof Element)) return;
  const option = event.target.closest("#mentions li");
  if (!option) return offer(box, [], 0);
  // The box keeps its focus.
  event.preventDefault();
  complete(box, option.textContent ?? "");
});
