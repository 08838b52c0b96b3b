// The first screen, when no file was named.

import { fill, h } from "../dom.js";

export function examplesView(screen, { examples, folder }) {
  const card = ({ name, title, summary }) =>
    h("a.example", { href: `?example=${name}${location.hash}` }, h("strong", title), h("span", summary));
  const cards = (withTable) =>
    h("div.examples", examples.filter((each) => each.has_table === withTable).map(card));
  fill(
    screen,
    h(
      "div.sheet",
      h("h2", "Edit a rule, and see at once what it does"),
      h(
        "p.lead",
        "Start with an example. For your own work, run ",
        h("code", "kb edit TABLE"),
        " or ",
        h("code", "kb edit FILE --data TABLE"),
        ".",
      ),
      h("h3", "With a table of synthetic loan applications"),
      cards(true),
      h("h3", "Rules alone: try cases, and read the proofs"),
      cards(false),
      h("p.muted", "The one that you open is copied to ", h("code", folder), "."),
    ),
  );
}
