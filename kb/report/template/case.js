// Trying a case: the exported rules answer the form at each keystroke.

function tryCases({ decide, RecordError }, { inputs, shown, workedOut, decisions }) {
  const MOST_LISTED = 12; // of one decision's rules; the rest are folded
  const [form, outputs, deciding, glance] = ["form", ".outputs", ".deciding", ".glance"].map((selector) =>
    document.querySelector(`.case ${selector}`),
  );
  const controls = all("input, select", form);
  const colours = new Map(decisions.map(({ name, colours }) => [name, new Map(colours)]));

  // Strings become text nodes, so nothing in a file or a field is ever read as markup.
  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function valueOf(name, value) {
    if (value === null) return [element("span", "caution", colours.has(name) ? "no decision" : "blank")];
    const items = [value].flat().map(String);
    if (!items.length) return [element("span", "muted", "none")];
    if (!colours.get(name)?.size) return items.map((item) => element("span", "plain-value", item));
    return items.map((item) => {
      const chip = element("span", "chip", item);
      chip.style.setProperty("--colour", colours.get(name).get(item) ?? "");
      return chip;
    });
  }

  // Its words are copied from the table of rules.
  function ruleItem(title, anchor) {
    if (!anchor) return element("li", "", title);
    const row = document.getElementById(anchor).rows[0];
    const copies = (selector) => all(selector, row).flatMap((part) => [" ", part.cloneNode(true)]);
    const link = Object.assign(element("a", "", title), { href: `#${anchor}` });
    const weight = row.querySelector("[data-title=Points], [data-title=Weight]")?.textContent;
    const then = element("span", "gives", ...copies(".then > *"), weight ? ` ${weight}` : "");
    return element("li", "", link, element("span", "", ...copies(".condition, .if > .muted, .because")), then);
  }

  function ruleList(name, { outputs, rules }) {
    const { anchors, always, overrides } = decisions.find((decision) => decision.name === name) ?? {};
    if (!anchors) return [];
    // An answer leaves out the ALWAYS lines of a vote or a scorecard, without which its points do not add up.
    const counted = outputs[name] === null || overrides.includes(rules[name][0]) ? [] : always;
    const titles = [...counted.filter((title) => !rules[name].includes(title)), ...rules[name]];
    if (!titles.length) return [];
    const items = titles.map((title) => ruleItem(title, anchors.find(([own]) => own === title)?.[1]));
    const rest = items.splice(MOST_LISTED);
    const fold = element("details", "printed", element("summary", "", `${rest.length} more`), element("ul", "", ...rest));
    return [element("h3", "", `The rules behind ${name}`), element("ul", "", ...items), rest.length ? fold : ""];
  }

  function show(answer) {
    const value = (name) => valueOf(name, answer.outputs[name]);
    const line = (name, remark) => [
      element("dt", "", name),
      element("dd", "", ...value(name), remark ? element("small", "muted", remark) : ""),
    ];
    const notes = () => answer.notes.map((note) => element("p", "caution", note));
    outputs.replaceChildren(element("dl", "results", ...shown.flatMap((each) => line(...each))), ...notes());
    deciding.replaceChildren(...shown.flatMap(([name]) => ruleList(name, answer)));
    if (workedOut.length) {
      const values = element("dl", "results", ...workedOut.flatMap((name) => line(name)));
      deciding.append(element("h3", "", "Worked out on the way"), values);
    }
    const [[first]] = shown;
    glance.replaceChildren(element("b", "", first), ...value(first), ...notes().slice(0, 1));
  }

  function update() {
    const given = ({ choices }, control) => (choices.length ? choices[control.selectedIndex] : control.value) ?? null;
    const record = Object.fromEntries(inputs.map((input, at) => [input.name, given(input, controls[at])]));
    for (const control of controls) control.ariaInvalid = null;
    try {
      show(decide(record));
    } catch (error) {
      // The last answer must not stay beside a case that it is not for.
      for (const place of [outputs, glance]) place.replaceChildren(element("p", "worse", error.message));
      deciding.replaceChildren();
      if (!(error instanceof RecordError)) throw error;
      controls[inputs.findIndex(({ name }) => name === error.field)].ariaInvalid = "true";
    }
  }

  form.oninput = update;
  form.onreset = () => setTimeout(update); // the fields change after the event
  form.onsubmit = (event) => event.preventDefault();
  update();
}

