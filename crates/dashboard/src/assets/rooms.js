// Ties what a room has rendered to that room. A room writes its links as if it were the only one, and
// one page can hold the cards of several.

const ADDRESSES = ["href", "action", "formaction", "data-then", "data-opens", "data-first-review"];

/** @param {Element} element */
export const roomOf = (element) => element.closest("[data-room]")?.getAttribute("data-room") ?? "";

/**
 * The element's id as its room wrote it.
 * @param {Element} element
 */
export const idInRoom = (element) => element.id.replace(`${roomOf(element)}-`, "");

/** @param {string} html */
export function parsePage(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const name of ADDRESSES) {
    for (const element of page.body.querySelectorAll(`[${name}^="/"]`)) {
      const address = element.getAttribute(name) ?? "";
      if (!/^\/(rooms|desk)\//.test(address)) element.setAttribute(name, `/rooms/${roomOf(element)}${address}`);
    }
  }
  // Two rooms may each have an approval a1.
  for (const name of ["id", "for"]) {
    for (const element of page.querySelectorAll(`.need[data-room][${name}], .need[data-room] [${name}]`)) {
      element.setAttribute(name, `${roomOf(element)}-${element.getAttribute(name)}`);
    }
  }
  return page;
}

/**
 * Puts the room into the page's address, unless it names one. Another tab then cannot change what this one shows.
 * @param {string | null | undefined} room
 */
export function pinAddress(room) {
  const { pathname, search, hash } = location;
  if (room && !pathname.startsWith("/rooms/"))
    history.replaceState(null, "", `/rooms/${room}${pathname}${search}${hash}`);
}
