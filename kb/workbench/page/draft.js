// Unsaved text, kept in the browser by the file's path. Each tab has its own, so none overwrites another's.

export class Draft {
  #prefix;
  #key;
  #inherited = null; // the key of the draft that this one carries on

  /** `taken` is called when another tab has carried this draft on, and so removed it. */
  constructor(path, taken) {
    this.#prefix = `rulewright draft ${JSON.stringify(path)} `;
    this.#key = this.#prefix + crypto.randomUUID();
    addEventListener("storage", ({ key, newValue }) => key === this.#key && newValue === null && taken());
  }

  /** This tab's own from before a reload, or else the latest. */
  read() {
    try {
      const stored = (key) => JSON.parse(localStorage.getItem(key));
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
      keys.sort((one, other) => stored(other).time - stored(one).time);
      this.#inherited = keys.find((key) => key === sessionStorage.getItem(this.#prefix)) ?? keys[0] ?? null;
      return this.#inherited && stored(this.#inherited);
    } catch {
      return null;
    }
  }

  /** Whether the browser took it. */
  write(draft) {
    try {
      localStorage.setItem(this.#key, JSON.stringify({ ...draft, time: Date.now() }));
      sessionStorage.setItem(this.#prefix, this.#key);
      this.#dropInherited();
      return true;
    } catch {
      return false;
    }
  }

  clear() {
    try {
      localStorage.removeItem(this.#key);
      this.#dropInherited();
    } catch {
      // A browser that refuses storage has kept nothing.
    }
  }

  #dropInherited() {
    if (this.#inherited) localStorage.removeItem(this.#inherited);
    this.#inherited = null;
  }
}
