// A browser cannot send the key when it follows a link, so it first gets an empty page. This script
// fetches the real page with the key, and restores the focus and scroll position.

import { fetchWithKey, hasKey, lastRoom, storeKey, storeRoom } from "./key.js";
import { start } from "./main.js";
import { parsePage, pinAddress } from "./rooms.js";

const notSignedIn = /** @type {HTMLElement} */ (document.getElementById("not-signed-in"));

/** Trades the code in a pairing link for this device's own key. */
async function pair() {
  const code = location.hash.slice(1);
  history.replaceState(null, "", "/");
  const response = await fetch("/desk/pair", { method: "POST", body: JSON.stringify({ code }) });
  const { key, error } = await response.json();
  if (key) return storeKey(key);
  notSignedIn.querySelector("h1")?.replaceChildren(error.cause);
  notSignedIn.querySelector("p")?.replaceChildren(error.remedy);
}

/** A sign-in link leads to the page that its fragment names, or else to the room. */
function leaveSignIn() {
  const path = /^#\/[\w/-]*$/.test(location.hash) ? location.hash.slice(1) : "/";
  history.replaceState(null, "", location.origin + path);
}

/**
 * Opens the room's first review, now or when it starts, unless the reader has begun to use the page.
 * The demo's visitor arrives just before its review does.
 */
function followFirstReview() {
  const following = new AbortController();
  const { signal } = following;
  for (const type of ["pointerdown", "keydown", "wheel"]) addEventListener(type, () => following.abort(), { signal });
  const follow = () => {
    const path = document.getElementById("in-progress")?.dataset.firstReview;
    if (!path) return;
    following.abort();
    location.assign(path);
  };
  document.addEventListener("refreshed", follow, { signal });
  follow();
}

function restoreScroll() {
  const name = `scroll ${location.pathname}${location.search}`;
  const [{ type }] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  /** @type {HTMLElement | null} */ (document.querySelector("[autofocus]"))?.focus();
  if (type !== "navigate") scrollTo(0, Number(sessionStorage.getItem(name)));
  // Navigating to the fragment again makes its element match `:target`.
  else if (location.hash) location.replace(location.hash);
  addEventListener("pagehide", () => sessionStorage.setItem(name, String(scrollY)));
}

async function load() {
  const isSigningIn = location.pathname === "/sign-in";
  if (isSigningIn) leaveSignIn();
  pinAddress(lastRoom());
  const response = await fetchWithKey(location.href);
  const page = parsePage(await response.text());
  const { room, version } = page.body.dataset;
  pinAddress(room);
  if (room && response.ok) storeRoom(room);
  document.title = page.title;
  document.body.replaceWith(page.body);
  // An error page has no version, and needs no live updates.
  if (version) start();
  restoreScroll();
  if (isSigningIn && location.pathname === `/rooms/${room}/`) followFirstReview();
}

if (location.pathname === "/pair") await pair();
if (hasKey()) load();
else notSignedIn.hidden = false;
