// Builds elements. A string child is always text, so a user's words are never taken for HTML.

const SVG = "http://www.w3.org/2000/svg";

/** `h("p.note", {title, onclick}, ...children)`. An attribute or a child that is null or false is left out. */
export const h = (spec, ...rest) => built(spec, rest, (tag) => document.createElement(tag));
export const svg = (spec, ...rest) => built(spec, rest, (tag) => document.createElementNS(SVG, tag));
export const byId = (id) => document.getElementById(id);

function built(spec, rest, create) {
  const [tag, ...classes] = spec.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** Replaces an element's children. A control with a `data-key` hands the focus on to its successor. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...present(children));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}
