import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { binary, expect, type Server } from "./fixtures";

/** The example bundle, installed and run by a real `caldera` that is connected to the demo. */
export async function connectRuntime(demo: Server) {
  const [caldera, bundle] = [join(dirname(binary), "caldera"), join(demo.folder, "bundle")];
  cpSync(join(import.meta.dirname, "../../examples/blueprints/support-digest"), bundle, { recursive: true });
  const { token } = await demo.api("POST", "/projects/reports/tokens", { name: "Runtime", agents: ["support-digest"] });
  const env = {
    PATH: process.env.PATH,
    CALDERA_DIR: join(demo.folder, "home"),
    CALDERA_SECRET_MAIL_TOKEN: "hidden-mail",
  };
  const command = (...args: string[]) => {
    const { stdout, stderr } = spawnSync(caldera, args, { env, encoding: "utf8" });
    return stdout + stderr;
  };
  expect(command("init", bundle)).toContain("Installed");
  const child = spawn(caldera, ["run"], {
    env: { ...env, BEEUNI_URL: demo.url, BEEUNI_TOKEN: token },
    stdio: "ignore",
  });
  const report = async () => (await demo.api("GET", "/projects/reports/agents/support-digest/blueprint")).runtime;
  await expect.poll(report).toMatchObject({ state: "running", status: { Digests: "1" } });
  const stop = async () => {
    child.kill();
    await once(child, "exit");
  };
  return { bundle, command, report, stop, token };
}
