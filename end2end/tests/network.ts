import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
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

/** Answers how to stop it, and gathers what it prints. */
export function startProgram(command, args, options = {}) {
  const child = spawn(command, args, options);
  const program = {
    printed: "",
    stop: async () => {
      if (child.kill()) await once(child, "exit");
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (program.printed += chunk));
  return program;
}

/** A self-signed certificate for `localhost`, as `NAME.crt` and `NAME.key`. */
export function makeCertificate(folder, name) {
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.crt`;
  const extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
  execFileSync("openssl", `${request} ${extensions}`.split(" "), { cwd: folder, stdio: "ignore" });
  return join(folder, `${name}.crt`);
}

/** Runs a real nginx with this in its `http` block. */
export function startNginx(folder, servers) {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path tmp;`);
  const whole = `daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}
    http { access_log off; ${temporary.join(" ")} ${servers} }`;
  writeFileSync(join(folder, "nginx.conf"), whole);
  return startProgram("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
}

export function startCaddy(folder, sites) {
  writeFileSync(join(folder, "Caddyfile"), `{\n\tadmin off\n\tdefault_bind 127.0.0.1\n}\n${sites}`);
  return startProgram("caddy", ["run"], { cwd: folder, env: { PATH: process.env.PATH, HOME: folder } });
}

export function startTraefik(folder, routes, address) {
  writeFileSync(join(folder, "routes.yaml"), routes);
  const flags = [`entryPoints.web.address=${address}`, "providers.file.filename=routes.yaml"];
  const args = [...flags, "global.checkNewVersion=false"].map((flag) => `--${flag}`);
  return startProgram("traefik", args, { cwd: folder });
}
