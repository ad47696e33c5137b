import { execFileSync } from "node:child_process";
import { chownSync, copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "./fixtures";
import { freeAddress, startProgram } from "./network";

const NOBODY = 65_534;

/** A real Gitea, with the user `acme`. */
export async function startGitea() {
  const folder = mkdtempSync(join(tmpdir(), "gitea-"));
  const address = await freeAddress();
  const settings = [
    `[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${address.split(":")[1]}\nROOT_URL = http://${address}/`,
    "DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true",
    "[cron.update_checker]\nENABLED = false\n[actions]\nENABLED = false",
  ];
  writeFileSync(join(folder, "app.ini"), settings.join("\n"));
  // It refuses to run as root, and another user may not reach root's copy of it.
  const program = join(folder, "gitea");
  copyFileSync(execFileSync("sh", ["-c", "command -v gitea"], { encoding: "utf8" }).trim(), program);
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) for (const name of [".", "app.ini"]) chownSync(join(folder, name), NOBODY, NOBODY);
  const options = { ...user, cwd: folder, env: { HOME: folder, USER: "nobody", PATH: "/usr/local/bin:/usr/bin:/bin" } };
  const flags = ["--config", "app.ini", "--custom-path", ".", "--work-path", folder];
  const said = (line) => execFileSync(program, [...flags, ...line.split(" ")], { ...options, encoding: "utf8" }).trim();
  said("migrate");
  said("admin user create --username=acme --email=acme@example.com --random-password --must-change-password=false");
  const token = said("admin user generate-access-token --username=acme --scopes=all --raw").split("\n").at(-1);
  const server = startProgram(program, [...flags, "web"], options);

  const url = `http://${address}/api/v1`;
  const headers = { authorization: `token ${token}`, "content-type": "application/json" };
  const api = (method, path, body?) => fetch(url + path, { method, headers, body: JSON.stringify(body) });
  const isUp = async () => (await api("GET", "/version").catch(() => undefined))?.ok;
  await expect.poll(isUp, { timeout: 60_000 }).toBe(true);
  const stop = async () => {
    await server.stop();
    rmSync(folder, { recursive: true });
  };
  return { url, token, api, stop };
}
