// Moving about the page, and printing it.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Shows a place even if it is folded or filtered away, and moves the keyboard's focus there.
function reveal(id) {
  const place = document.getElementById(id);
  if (!place) return;
  place.dispatchEvent(new Event("reveal", { bubbles: true }));
  const fold = place.closest("details");
  if (fold) fold.open = true;
  const whole = place.matches("section, header");
  for (const earlier of all(".arrived")) earlier.classList.remove("arrived");
  place.classList.toggle("arrived", !whole);
  place.style.outline = "none";
  place.tabIndex = -1;
  place.focus({ preventScroll: true });
  place.scrollIntoView({ block: whole ? "start" : "center" });
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  // A notebook's frame has no address of its own.
  if (location.protocol !== "about:") history.pushState(null, "", link.hash);
  reveal(link.getAttribute("href").slice(1));
});
addEventListener("load", () => {
  // After a reload the browser restores the place itself.
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") reveal(location.hash.slice(1));
});

function markSection() {
  const links = all("nav a");
  const reached = (link) => document.querySelector(link.getAttribute("href")).getBoundingClientRect().top < innerHeight / 3;
  const current = (scrollY > 0 && links.findLast(reached)) || links[0];
  for (const link of links) link.ariaCurrent = link === current ? "true" : null;
}
addEventListener("scroll", markSection, { passive: true });
markSection();

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = all("details.printed:not([open])");
  for (const fold of openedForPrint) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of openedForPrint) fold.open = false;
});

