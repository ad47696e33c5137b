import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, hydrated, PASSWORD, press, Server, test, tick } from "./fixtures";
import { freeAddress, startNginx } from "./network";

test("two servers behind a TLS proxy act as one, and either may stop", async ({ newWindow }) => {
  const [first, second] = [new Server(), new Server()];
  const addresses = [await freeAddress(), await freeAddress(), await freeAddress()];
  const url = `https://${addresses[2]}`;
  const token = first.admin("add-user", "owner@example.com", "--role", "owner");
  for (const [index, server] of [first, second].entries()) {
    await server.start("--data", join(first.folder, "beeuni-data"), "--listen", addresses[index], "--public-url", url);
  }
  const run = (line) =>
    execFileSync(line.split(" ")[0], line.split(" ").slice(1), { cwd: first.folder, encoding: "utf8", stdio: "pipe" });
  run(
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 " +
      "-keyout tls.key -out tls.crt",
  );
  const example = readFileSync(join(import.meta.dirname, "../../examples/replicas.nginx.conf"), "utf8");
  const filled = example
    .replace("10.0.0.11:4747", addresses[0])
    .replace("10.0.0.12:4747", addresses[1])
    .replace("listen 443", `listen ${addresses[2]}`)
    .replaceAll("/etc/beeuni", first.folder);
  const nginx = startNginx(first.folder, filled);

  const page = await newWindow({ ignoreHTTPSErrors: true });
  const data = { slug: "p", name: "P", manifest: "agents:\n  a: {}\n" };
  await expect(() => page.request.get(`${url}/healthz`)).toPass({ intervals: [20] });
  await expect(
    await page.request.post(`${url}/v1/projects`, { data, headers: { authorization: `Bearer ${token}` } }),
  ).toBeOK();
  await page.goto(`${url}/projects/p/customize/agents/a/permissions`);
  await page.getByLabel("Email").fill("owner@example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await press(page, "Sign in");
  await hydrated(page);
  expect(await page.context().cookies()).toMatchObject([{ name: "__Host-beeuni", secure: true, httpOnly: true }]);
  await tick(page, "project.file.read").check();
  await press(page, "Review and commit");

  await second.stop();
  await press(page, "Commit");
  await expect(page.getByRole("status").first()).toContainText("Committed");
  const author = "-c user.name=Test -c user.email=test@example.com";
  const git = `env -u GIT_SSL_CAINFO git -c http.sslCAInfo=${first.folder}/tls.crt ${author}`;
  run(`${git} clone https://any:${token}@${addresses[2]}/git/p.git`);
  expect(run(`${git} -C p show HEAD:beeuni.yaml`)).toContain("project.file.read");
  run("dd if=/dev/urandom of=p/large bs=1024 count=3000");
  for (const step of ["add large", "commit -m Large", "push"]) run(`${git} -C p ${step}`);
  expect(first.git("p", "log", "-1", "--format=%s")).toBe("Large\n");
  await nginx.stop();
  await first.stop();
});
