// A PostgreSQL as companies run it. The test script starts one that takes TLS, and names it and its certificate.

import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, binary, expect, Server } from "./fixtures";
import { freeAddress, makeCertificate, startProgram } from "./network";

const { BEEUNI_TEST_POSTGRES: postgres, BEEUNI_TEST_POSTGRES_CERTIFICATE: certificate } = process.env;

function newDatabase(options = "") {
  const name = `test_${Math.floor(Math.random() * 1e12)}`;
  execFileSync("psql", [`${postgres}/postgres`, "-c", `CREATE DATABASE ${name} TEMPLATE template0 ${options}`]);
  return name;
}

const test = base.extend({
  beeuni: async ({ browserName: _ }, use) => {
    const server = new Server();
    await use(server);
    await server.stop();
  },
  // What a start says as it fails.
  refusal: async ({ beeuni }, use) =>
    use((url, variables = {}) => {
      const env = { BEEUNI_DATABASE_URL: url, BEEUNI_LISTEN: "127.0.0.1:0", ...variables };
      const ended = spawnSync(binary, ["serve"], { cwd: beeuni.folder, env, encoding: "utf8", timeout: 20_000 });
      expect(ended.stdout).toBe("");
      return ended.stderr;
    }),
});

async function expectWorking(beeuni, url) {
  beeuni.variables = { BEEUNI_DATABASE_URL: url, PATH: process.env.PATH };
  const token = beeuni.admin("add-user", "owner@example.com", "--role", "owner");
  await beeuni.start();
  const create = (slug) => beeuni.api("POST", "/projects", { slug, name: "Łódź 東京" }, token);
  await Promise.all(["a", "b", "c", "d", "e", "f"].map(create));
  expect((await beeuni.api("GET", "/projects/f", undefined, token)).name).toBe("Łódź 東京");
}

test.describe("PostgreSQL", { tag: "@neighbours" }, () => {
  test("under `require`, a root certificate that is named is checked", async ({ beeuni, refusal }) => {
    const url = `${postgres}/${newDatabase()}?sslmode=require`;
    const wrong = makeCertificate(beeuni.folder, "wrong");
    expect(refusal(`${url}&sslrootcert=${wrong}`)).toContain("invalid peer certificate");
    expect(refusal(url, { PGSSLROOTCERT: wrong })).toContain("invalid peer certificate");
    expect(refusal(`${url}&sslrootcert=system`)).toContain("invalid peer certificate");
    await expectWorking(beeuni, `${url}&sslrootcert=${certificate}`);
  });

  test("an encoding that can't hold every text is refused at the start", async ({ beeuni, refusal }) => {
    expect(refusal(`${postgres}/${newDatabase("ENCODING LATIN1")}`)).toContain("encoding is LATIN1");
    await expectWorking(beeuni, `${postgres}/${newDatabase("ENCODING SQL_ASCII")}`);
  });

  test("PgBouncer works with a session for each connection, and is refused otherwise", async ({ beeuni, refusal }) => {
    const database = newDatabase();
    const ignoring = "ignore_startup_parameters = extra_float_digits";
    // It won't run as root, and so must be able to read this.
    chmodSync(beeuni.folder, 0o755);
    const startPooler = async (mode, more) => {
      const address = await freeAddress();
      const file = join(beeuni.folder, "pgbouncer.ini");
      const target = `* = host=127.0.0.1 port=${new URL(postgres).port} user=beeuni`;
      const own = ["listen_addr = 127.0.0.1", `listen_port = ${address.split(":")[1]}`, "unix_socket_dir ="];
      const lines = ["[databases]", target, "[pgbouncer]", ...own, "auth_type = any", `pool_mode = ${mode}`, more];
      writeFileSync(file, lines.join("\n"), { mode: 0o644 });
      const pooler = startProgram("pgbouncer", [...(process.getuid() === 0 ? ["-u", "nobody"] : []), file]);
      await expect.poll(() => pooler.printed).toContain("process up");
      return { url: `postgres://beeuni@${address}/${database}`, stop: pooler.stop };
    };
    for (const [mode, more] of [
      ["session", ""],
      ["transaction", ignoring],
      ["transaction", `${ignoring}\nserver_round_robin = 1`],
      ["statement", ignoring],
    ]) {
      const pooler = await startPooler(mode, more);
      for (const pool of ["cold", "warm"]) {
        expect.soft(refusal(pooler.url), `${mode}, ${pool}`).toContain("is behind a pooler, such as");
      }
      await pooler.stop();
    }
    const pooler = await startPooler("session", ignoring);
    await expectWorking(beeuni, pooler.url).finally(pooler.stop);
  });
});
