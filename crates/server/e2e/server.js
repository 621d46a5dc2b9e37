// Starts the release build with the real model, on a free port of loopback.

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const BINARY =
  process.env.HEARKEN_BINARY ??
  join(import.meta.dirname, "../../../target/release/hearken");

export function serve(...options) {
  const cwd = mkdtempSync(join(tmpdir(), "hearken-"));
  const child = spawn(BINARY, ["serve", "--port", "0", ...options], {
    cwd,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const stop = () => {
    child.kill("SIGKILL");
    rmSync(cwd, { recursive: true, force: true });
  };
  let log = "";
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", () => reject(new Error(log)));
    child.stderr.on("data", (text) => {
      const url = /listening on (\S+)\n/.exec((log += text))?.[1];
      if (url) resolve({ url, stop });
    });
  });
}
