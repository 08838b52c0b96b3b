// Puts the page together.

import { ask } from "./api.js";
import { banner } from "./banners.js";
import { makeDivider } from "./divider.js";
import { byId } from "./dom.js";
import { Editor } from "./editor/editor.js";
import { RuleFile } from "./file.js";
import { followTyping } from "./refresh.js";
import { state, update } from "./state.js";
import { makeTabs } from "./tabs.js";
import { caseView } from "./views/case.js";
import { changesView } from "./views/changes.js";
import { diagramView } from "./views/diagram.js";
import { examplesView } from "./views/examples.js";
import { showFigures } from "./views/figures.js";
import { findingsView } from "./views/findings.js";
import { learnView } from "./views/learn.js";
import { rowsView } from "./views/rows.js";
import { rulesView } from "./views/rules.js";
import { scoreView } from "./views/score.js";
import { suggestionsView } from "./views/suggestions.js";

function show(screen) {
  byId("start").hidden = screen !== "start";
  byId("bench").hidden = byId("actions").hidden = screen !== "bench";
}

function openBench(opened) {
  byId("name").textContent = opened.name;
  byId("name").title = opened.path;
  if (location.search) byId("brand").href = `./${location.hash}`;
  update({ table: opened.table });
  const file = new RuleFile(opened);
  const editor = new Editor(byId("editor"));
  file.attach(editor);
  showFigures(byId("figures"));
  const views = [
    changesView,
    findingsView,
    rulesView,
    rowsView,
    diagramView,
    caseView,
    suggestionsView,
    scoreView,
  ];
  makeTabs(views, editor);
  makeDivider(byId("divider"));
  followTyping();

  function edit() {
    show("bench");
    editor.focus();
  }

  function learn() {
    show("start");
    learnView(byId("start"), edit, (text) => file.learned(text));
  }

  const save = () => file.save(byId("recount").checked);
  byId("save").onclick = save;
  byId("undo").onclick = () => editor.undo();
  byId("relearn").onclick = learn;
  byId("relearn").hidden = byId("recounting").hidden = byId("legend").hidden = !state.table;
  addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return;
    event.preventDefault();
    if (!byId("bench").hidden) save();
  });
  if (state.table && !state.text) learn();
  else edit();
}

addEventListener("hashchange", () => location.reload()); // a new token
try {
  const opened = await ask("open");
  if (opened.examples) {
    examplesView(byId("start"), opened);
    show("start");
  } else {
    openBench(opened);
  }
} catch (error) {
  if (!error.disconnected) banner("opening", "error", error.message);
}
