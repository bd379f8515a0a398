// Shows toasts at the foot of the page, and browser notifications if the Director has turned them
// on.

import { idInRoom, roomOf } from "./rooms.js";

const TOAST_MS = 3000;
const MS_PER_LETTER = 50;

let toastTimer = 0;
/** @type {Set<string> | undefined} */
let knownNeeds;

/**
 * @param {string} text
 * @param {boolean} isForNextPage
 */
export function toast(text, isForNextPage) {
  const place = document.getElementById("toast");
  if (isForNextPage || !place) return sessionStorage.setItem("toast", text);
  place.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => place.replaceChildren(), TOAST_MS + MS_PER_LETTER * text.length);
}

const isAllowed = () => window.Notification?.permission === "granted";
const isOn = () => localStorage.getItem("notify") === "on" && isAllowed();

/** @param {Element} need */
const newsOf = (need) =>
  `${roomOf(need)} ${need.querySelector("[data-news]")?.getAttribute("data-news") ?? idInRoom(need)}`;

export function announceNeeds() {
  document.getElementById("notify")?.setAttribute("aria-pressed", String(isOn()));
  const needs = [...document.querySelectorAll(".need")];
  const isLookingAway = knownNeeds && isOn() && !document.hasFocus();
  for (const need of needs.filter((need) => isLookingAway && !knownNeeds?.has(newsOf(need)))) {
    const body = need.querySelector(".title")?.textContent ?? "";
    // The tag merges the notifications of several tabs into one.
    const notice = new Notification(`AMR: ${need.getAttribute("data-kind")}`, { body, tag: newsOf(need) });
    notice.onclick = () => window.focus();
  }
  knownNeeds = new Set(needs.map(newsOf));
}

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof Element && target.closest("#notify"))) return;
  const isWanted = !isOn();
  if (isWanted && !isAllowed()) await window.Notification?.requestPermission();
  localStorage.setItem("notify", isWanted ? "on" : "off");
  announceNeeds();
  if (isOn()) toast("You will be notified of what needs you, while this page is open behind others.", false);
  else if (isWanted) toast("The browser blocks notifications. Allow them in its settings for this page.", false);
  else toast("Notifications are off.", false);
});

toast(sessionStorage.getItem("toast") ?? "", false);
sessionStorage.removeItem("toast");
