// Live updates. Whenever the server reports a change, the page fetches itself again and patches
// what differs.

import { fetchWithKey } from "./key.js";
import { morph } from "./morph.js";
import { parsePage } from "./rooms.js";
import { rescue, typedTexts } from "./unsent.js";

/** How long a button that has just appeared or moved ignores clicks, which were probably aimed at another. */
const CLICK_GUARD_MS = 700;
const DEBOUNCE_MS = 150;
const RETRY_MS = 1000;
const OFFLINE = "The dashboard's server is not answering. This page catches up if it is started again.";

/** @type {WeakMap<Element, number>} */
const clickGuards = new WeakMap();
let isFetching = false;
let isStale = false;
/** The address that the page's content came from. */
let shownAddress = "";

/** @param {string} problem */
function showConnection(problem) {
  const banner = document.getElementById("connection");
  if (banner && banner.textContent !== problem) banner.textContent = problem;
}

export async function refresh() {
  isStale = true;
  if (isFetching) return;
  isFetching = true;
  while (isStale) {
    isStale = false;
    try {
      const address = location.href;
      const response = await fetchWithKey(address);
      // A revoked device must not go on showing the room.
      if (response.status === 401 && document.body.matches(".on-device")) return location.reload();
      const fresh = parsePage(await response.text());
      const { version } = fresh.body.dataset;
      if (!version)
        showConnection([...fresh.querySelectorAll(".notice :is(h1, p)")].map((line) => line.textContent).join(" "));
      else if (version !== document.body.dataset.version) location.reload();
      else show(fresh, address);
    } catch {
      showConnection(OFFLINE);
    }
    await new Promise((done) => setTimeout(done, DEBOUNCE_MS));
  }
  isFetching = false;
}

/**
 * @param {Document} fresh
 * @param {string} address
 */
function show(fresh, address) {
  /** @param {Element} element */
  const top = (element) => Math.round(element.getBoundingClientRect().top);
  const weighty = () => [...document.querySelectorAll("[data-weighty]")];
  const places = new Map(weighty().map((button) => [button, top(button)]));
  const typing = document.querySelector(":is(textarea, input):focus");
  const typingAt = typing ? top(typing) : -1;

  // At another address it is the reader who has closed a form, and its draft waits for them there.
  const typed = address === shownAddress ? typedTexts() : [];
  shownAddress = address;
  morph(document.body, fresh.body);
  for (const { field, text } of typed) if (!field.isConnected) rescue(text);
  document.title = fresh.title;
  showConnection("");
  document.dispatchEvent(new Event("refreshed"));

  if (typing?.isConnected && typingAt >= 0 && typingAt < innerHeight) scrollBy(0, top(typing) - typingAt);
  for (const button of weighty().filter((button) => places.get(button) !== top(button))) {
    button.ariaDisabled = "true";
    clearTimeout(clickGuards.get(button));
    const timer = window.setTimeout(() => button.removeAttribute("aria-disabled"), CLICK_GUARD_MS);
    clickGuards.set(button, timer);
  }
}

/**
 * Reads the stream of changes until it ends. It uses `fetch`, because `EventSource` cannot send the key.
 * @param {(events: string) => void} onEvents
 * @returns {Promise<boolean>} Whether the server refused it. The page then says why.
 */
async function listen(onEvents) {
  try {
    const response = await fetchWithKey("/desk/events");
    if (!response.ok || !response.body) return true;
    const stream = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let part = await stream.read(); !part.done; part = await stream.read()) onEvents(part.value);
  } catch {
    // The server has gone, just as when the stream ends.
  }
  return false;
}

/**
 * Whether this part of the stream holds more than keep-alives and other rooms' changes.
 * @param {string} events
 */
function concernsThisPage(events) {
  const ofOtherRooms = new RegExp(`data: (?!${document.body.dataset.room})[0-9a-f]{16}`, "g");
  return /[^:\s]/.test(events.replace(ofOtherRooms, ""));
}

/** Starts live updates. A browser allows only six connections to a server, so one tab listens and tells the rest. */
export function follow() {
  const tabs = new BroadcastChannel("changes");
  /** @param {string | null} events `null` if the server has gone. */
  const react = (events) => {
    if (events === null) showConnection(OFFLINE);
    else if (concernsThisPage(events)) refresh();
  };
  tabs.onmessage = ({ data }) => react(data);
  /** @param {string | null} events */
  const tell = (events) => {
    tabs.postMessage(events);
    react(events);
  };
  navigator.locks.request("changes", async () => {
    for (;;) {
      tell((await listen(tell)) ? "refused" : null);
      await new Promise((done) => setTimeout(done, RETRY_MS));
    }
  });
  // A phone stops a page that is out of sight.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  shownAddress = location.href;
  // A change may have come between this page's rendering and now.
  refresh();
}
