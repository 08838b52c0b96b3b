// A picture from Graphviz. The words that name a rule or an input lead to its line.

const PIXELS_A_POINT = 1.15; // so that its words are as large as the page's

export function picture({ svg, lines }) {
  const root = document.importNode(
    new DOMParser().parseFromString(svg, "image/svg+xml").documentElement,
    true,
  );
  const byName = new Map(lines);
  const lineOf = (text) => byName.get(text.textContent.trim().split(": ")[0]); // as in `young: refuse`
  for (const title of root.querySelectorAll("title")) title.remove(); // Graphviz's own names would show as tooltips
  for (const element of root.querySelectorAll("[id]")) element.removeAttribute("id");
  for (const node of root.querySelectorAll(".node")) {
    const named = [...node.querySelectorAll("text")].filter(lineOf);
    for (const text of named) linked(named.length === 1 ? node : text, lineOf(text));
  }
  root.classList.add("picture");
  root.style.setProperty("--natural", `${root.viewBox.baseVal.width * PIXELS_A_POINT}px`);
  return root;
}

function linked(element, line) {
  element.dataset.lines = line;
  Object.assign(element, { tabIndex: 0, role: "link", ariaLabel: `Go to line ${line}` });
  element.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or the editor, which takes the focus, would get the key
    element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  };
}
