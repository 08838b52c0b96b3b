// Unsaved text, kept in the browser by the file's path.

export class Draft {
  #key;
  #written = null;

  constructor(path) {
    this.#key = `rulewright draft ${path}`;
  }

  /** This tab's own comes first, since another tab may hold other edits of the same file. */
  read() {
    try {
      this.#written = sessionStorage.getItem(this.#key) ?? localStorage.getItem(this.#key);
      return JSON.parse(this.#written);
    } catch {
      return null;
    }
  }

  /** Whether the browser took it. */
  write(draft) {
    try {
      const written = JSON.stringify(draft);
      for (const storage of [sessionStorage, localStorage]) storage.setItem(this.#key, written);
      this.#written = written;
      return true;
    } catch {
      return false;
    }
  }

  clear() {
    if (this.#written === null) return;
    sessionStorage.removeItem(this.#key);
    if (localStorage.getItem(this.#key) === this.#written) localStorage.removeItem(this.#key);
    this.#written = null;
  }
}
