// Sorting and filtering a table of rules. Each rule is a <tbody>, with its wrong rows below it.

for (const view of all(".rule-table")) {
  const [table, filter, status] = ["table", "input", "[role=status]"].map((selector) => view.querySelector(selector));
  const [rules, headings] = [[...table.tBodies], [...table.tHead.rows[0].cells]];
  const words = (rule) => [...rule.rows[0].cells].slice(0, 3).map((cell) => cell.textContent).join(" ");

  function applyFilter() {
    const wanted = filter.value.toLowerCase().split(/\s+/);
    for (const rule of rules) {
      const own = words(rule).toLowerCase();
      rule.hidden = !wanted.every((word) => own.includes(word));
    }
    const shown = rules.filter((rule) => !rule.hidden).length;
    status.textContent = shown === rules.length ? "" : `${shown || "None"} of ${rules.length} match`;
  }

  function sortBy(heading) {
    const numeric = heading.matches(".number");
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
    for (const other of headings) other.ariaSort = other !== heading ? null : descending ? "descending" : "ascending";
    const collator = new Intl.Collator("en", { numeric: true });
    const keyed = rules.map((rule) => {
      const cell = rule.rows[0].cells[heading.cellIndex];
      return { rule, key: "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent.trim() || null };
    });
    keyed.sort(({ key: a }, { key: b }) => {
      if (a === null || b === null) return (a === null) - (b === null);
      return (descending ? -1 : 1) * (typeof a === "string" ? collator.compare(a, b) : a - b);
    });
    table.append(...keyed.map(({ rule }) => rule));
    table.parentElement.scrollTop = 0;
  }

  for (const heading of headings) heading.onclick = () => sortBy(heading);
  for (const opener of all("[aria-expanded]", table)) {
    opener.onclick = () => {
      const rows = opener.closest("tr").nextElementSibling;
      rows.hidden = !rows.hidden;
      opener.ariaExpanded = !rows.hidden;
    };
  }
  if (filter) filter.oninput = applyFilter;
  view.addEventListener("reveal", ({ target }) => {
    if (!target.hidden) return;
    filter.value = "";
    applyFilter();
  });
}

