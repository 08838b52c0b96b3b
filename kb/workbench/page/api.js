// Questions to the server.

import { banner, dismiss } from "./banners.js";

/** The answer, or null if a later question took this one's place. A refusal is thrown. */
export async function ask(job, question = {}) {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
  let response;
  try {
    response = await fetch(`api/${job}${location.search}`, {
      method: "POST",
      headers,
      body: JSON.stringify(question),
    });
  } catch {
    const again = `run \`kb edit\` on this rule file again, with \`--port ${location.port}\``;
    lose(`The workbench has stopped. Your text is kept in this browser; to go on, ${again}.`);
  }
  if (!response.ok) lose(await response.text());
  dismiss("connection");
  const answer = response.status === 204 ? null : await response.json();
  if (answer?.error) throw new Error(answer.error);
  return answer;
}

function lose(message) {
  banner("connection", "error", message);
  throw Object.assign(new Error("There is no connection to the workbench."), { disconnected: true });
}

/** For an answer that is only a help, such as a completion: null if there is none. */
export const askQuietly = (job, question) => ask(job, question).catch(() => null);

/** Runs `work` once at a time. Calls made meanwhile come to one more run. */
export function oneAtATime(work) {
  let running = false;
  let again = false;
  return async function run() {
    again = running;
    if (running) return;
    running = true;
    try {
      await work();
    } finally {
      running = false;
      if (again) run();
    }
  };
}

export function afterPause(milliseconds, work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}
