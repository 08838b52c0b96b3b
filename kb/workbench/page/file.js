// Keeps the editor, the draft in the browser and the file on disk in step, without losing any of them.

import { ask, askQuietly } from "./api.js";
import { banner, dismiss, note } from "./banners.js";
import { byId } from "./dom.js";
import { Draft } from "./draft.js";
import { follow, state, update } from "./state.js";

const WATCH_EVERY = 1000; // milliseconds

export class RuleFile {
  #seen; // the text on disk that the edits started from; null if there is no file
  #draft;
  #kept = true; // the browser has the latest draft
  #connected = true;
  #queue = Promise.resolve(); // a look at the disk must not cross a save

  constructor(opened) {
    this.name = opened.name;
    // A tab that has lost its server cannot learn of a save, so it leaves the draft to its successor.
    this.#draft = new Draft(opened.path, () => this.#connected && this.#keep());
    const onDisk = { text: opened.disk ?? "", saved: opened.disk ?? "", seen: opened.disk };
    const draft = this.#draft.read();
    this.restored = draft !== null && draft.text !== opened.disk;
    const { text, saved, seen } = this.restored ? draft : onDisk;
    this.#seen = seen;
    update({ text, saved, changesSeen: opened.changes_seen });
  }

  get exists() {
    return this.#seen !== null;
  }

  get unsaved() {
    return state.text !== (this.#seen ?? "");
  }

  attach(editor) {
    this.editor = editor;
    follow(["text", "saved"], () => this.#keep());
    this.#keep();
    if (this.restored) {
      note(
        "restored",
        "info",
        "Your unsaved edits are back.",
        this.exists && { "Drop them": () => this.#take(this.#seen) },
      );
    }
    addEventListener("beforeunload", (event) => this.unsaved && !this.#kept && event.preventDefault());
    this.#watch();
  }

  /** Rules that are not in a file yet are compared with how they were learned. */
  learned(text) {
    if (!this.exists) update({ saved: text });
    this.editor.replace(text);
  }

  save(recount) {
    return this.#inTurn(async () => {
      dismiss("saving");
      byId("status").textContent = "Saving…";
      try {
        if (recount) await this.#recount();
        const text = state.text;
        const { saved, disk } = await ask("save", { text, seen: this.#seen });
        if (saved) this.#settle(text);
        else this.#changedOnDisk(disk);
      } catch (error) {
        note("saving", "error", `Not saved. ${error.message}`);
      }
      this.#keep();
    });
  }

  async #recount() {
    const text = state.text;
    try {
      const counted = await ask("recount", { text });
      if (!counted || state.text !== text) throw new Error("The text changed in the meantime.");
      this.editor.replace(counted.text);
    } catch (error) {
      note("saving", "warning", `The counts are left as they were. ${error.message}`);
    }
  }

  #inTurn(work) {
    return (this.#queue = this.#queue.then(work));
  }

  async #watch() {
    await this.#inTurn(async () => {
      try {
        const { disk, changes_seen } = await ask("watch");
        this.#connected = true;
        update({ changesSeen: changes_seen });
        dismiss("unreadable");
        if (disk === this.#seen) dismiss("conflict");
        else this.#changedOnDisk(disk);
      } catch (error) {
        this.#connected = !error.disconnected;
        if (this.#connected) banner("unreadable", "error", error.message);
      }
    });
    setTimeout(() => this.#watch(), WATCH_EVERY);
  }

  #changedOnDisk(disk) {
    this.onDisk = disk;
    if (disk === null) {
      this.#seen = null;
      dismiss("conflict");
      this.#keep();
      note("disk", "warning", `${this.name} is no longer on disk. Save writes it again.`);
    } else if (disk === state.text) {
      this.#settle(disk);
    } else if (!this.unsaved) {
      this.#take(disk);
      note("disk", "info", `${this.name} was changed by another program. This is the new version.`);
    } else {
      const message = `${this.name} was changed by another program, and you have edits too. Choose before you save.`;
      banner("conflict", "warning", message, {
        "Combine both": () => this.#inTurn(() => this.#combine(this.onDisk)),
        "Drop my edits": () => this.#take(this.onDisk),
      });
    }
  }

  async #combine(theirs) {
    const mine = state.text;
    const combined = await askQuietly("combine", { original: this.#seen ?? "", mine, theirs });
    if (!combined || state.text !== mine) return;
    this.editor.replace(combined.text);
    this.#settle(theirs);
    if (combined.text.includes("<<<<<<<")) {
      note(
        "disk",
        "warning",
        "You both changed the same lines. Keep what you want between <<<<<<< and >>>>>>>, and delete the marks.",
      );
    }
  }

  /** As an edit, so that Undo brings back what it replaces. */
  #take(disk) {
    this.editor.replace(disk);
    this.#settle(disk);
  }

  #settle(disk) {
    this.#seen = disk;
    for (const topic of ["conflict", "restored", "disk"]) dismiss(topic);
    update({ saved: disk });
    this.#keep();
  }

  #keep() {
    if (this.unsaved)
      this.#kept = this.#draft.write({ text: state.text, saved: state.saved, seen: this.#seen });
    else this.#draft.clear();
    const status = this.exists ? (this.unsaved ? "Unsaved edits" : "Saved") : "Not saved yet";
    byId("status").textContent = status;
    byId("status").classList.toggle("unsaved", this.unsaved);
    document.title = `${this.unsaved ? "• " : ""}${this.name} – rulewright`;
  }
}
