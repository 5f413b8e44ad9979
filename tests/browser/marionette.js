// Drives a stock Firefox by its own protocol, Marionette, which carries WebDriver's commands over a socket.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

const TIMEOUT_MS = 90_000;
/** Firefox's own requests go nowhere: no name resolves. Port 0 has it choose one, and write it into the profile. */
const PREFERENCES = { "marionette.port": 0, "network.dns.disabled": true, "network.proxy.type": 0 };

/**
 * Repeats `look` until it gives something.
 * @template Found
 * @param {string} what
 * @param {() => Promise<Found>} look
 * @returns {Promise<NonNullable<Found>>}
 */
export async function until(what, look) {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    const [outcome] = await Promise.allSettled([look()]);
    if (outcome.status === "fulfilled" && outcome.value) return outcome.value;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`, { cause: outcome });
    await pause(200);
  }
}

/**
 * Each message is its length in bytes, a colon and JSON.
 * @param {import("node:net").Socket} socket
 */
async function* messages(socket) {
  let held = Buffer.alloc(0);
  for await (const chunk of socket) {
    held = Buffer.concat([held, chunk]);
    for (let colon = held.indexOf(":"); colon > 0; colon = held.indexOf(":")) {
      const end = colon + 1 + Number(held.subarray(0, colon));
      if (held.length < end) break;
      yield JSON.parse(held.subarray(colon + 1, end).toString());
      held = held.subarray(end);
    }
  }
}

/** @typedef {<Answer>(name: string, parameters?: object) => Promise<Answer>} Command One at a time. */

/**
 * Runs `use` with a new Firefox, which takes any certificate, and ends it.
 * @param {string} executable
 * @param {(command: Command) => Promise<void>} use
 */
export async function withFirefox(executable, use) {
  const profile = await mkdtemp(join(tmpdir(), "firefox-"));
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`);
  await writeFile(join(profile, "user.js"), lines.join(""));
  const firefox = spawn(executable, ["--headless", "--marionette", "--profile", profile], { stdio: "ignore" });
  const ended = once(firefox, "exit");
  try {
    const port = await until("Firefox", async () => Number(await readFile(join(profile, "MarionetteActivePort"))));
    const socket = connect(port, "127.0.0.1");
    const answers = messages(socket);
    // The first is its greeting.
    await answers.next();
    let id = 0;
    /** @type {Command} */
    const command = async (name, parameters = {}) => {
      const request = JSON.stringify([0, ++id, `WebDriver:${name}`, parameters]);
      socket.write(`${Buffer.byteLength(request)}:${request}`);
      const [, , error, result] = (await answers.next()).value;
      if (error) throw new Error(`${name}: ${error.message}`);
      return result?.value;
    };
    await command("NewSession", { acceptInsecureCerts: true });
    await use(command);
  } finally {
    firefox.kill();
    await ended;
  }
}
