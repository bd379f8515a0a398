import { tick } from "./clock.js";
import { restoreDrafts } from "./drafts.js";
import "./forms.js";
import { follow } from "./live.js";
import "./mentions.js";
import { announceNeeds } from "./notices.js";

/** Brings what the server rendered up to this moment and this browser. */
function settle() {
  tick();
  restoreDrafts();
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

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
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
