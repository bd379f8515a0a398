import { tick } from "./clock.js";
import { restoreDrafts } from "./drafts.js";
import "./forms.js";
import { follow } from "./live.js";
import { nameRecipient } from "./mentions.js";
import { announceNeeds } from "./notices.js";

/** Brings what the server rendered up to this moment and this browser. */
function settle() {
  tick();
  restoreDrafts();
  nameRecipient();
  announceNeeds();
}

/** @param {Element | null} keep A menu that stays open. */
function closeMenus(keep) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu === keep) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary")?.focus();
    menu.removeAttribute("open");
  }
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (!(target instanceof Element)) return;
  if (target.closest("[aria-disabled]")) event.preventDefault();
  closeMenus(target.closest(".menu"));
  const unfold = target.closest("[data-unfold]");
  if (unfold) unfold.ariaExpanded = String(unfold.ariaExpanded !== "true");
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));
document.addEventListener("acted", () => closeMenus(null));
document.addEventListener("refreshed", settle);

settle();
setInterval(tick, 1000);
follow();
