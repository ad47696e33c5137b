import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

export async function freeAddress() {
  const spare = createServer();
  const address = await listen(spare);
  await once(spare.close(), "close");
  return address;
}

/** Runs a real nginx with one of the examples, in which some texts are replaced. Answers how to stop it. */
export function startNginx(folder, name, replaced) {
  const text = readFileSync(join(import.meta.dirname, "../../examples", name), "utf8");
  const example = Object.entries(replaced).reduce((text, [from, to]) => text.replaceAll(from, to), text);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path tmp;`);
  const whole = `daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}
    http { access_log off; ${temporary.join(" ")} ${example} }`;
  writeFileSync(join(folder, "nginx.conf"), whole);
  const nginx = spawn("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  return async () => {
    nginx.kill();
    await once(nginx, "exit");
  };
}
