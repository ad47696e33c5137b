// Other people's clients.

import { spawnSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "./fixtures";

const JARS = "/usr/share/java";
const script = (name) => join(import.meta.dirname, "../clients", name);

// `run` answers all that a program printed. git's clients find the admin's token in .netrc.
const test = base.extend({
  run: async ({ demo }, use) => {
    writeFileSync(join(demo.folder, ".netrc"), `machine 127.0.0.1\nlogin any\npassword ${demo.token}\n`);
    writeFileSync(join(demo.folder, ".gitconfig"), "[user]\nname = Demo\nemail = demo@example.com\n");
    const env = { PATH: process.env.PATH, HOME: demo.folder, PYTHONPATH: demo.folder, PYTHONDONTWRITEBYTECODE: "1" };
    await use((command, args, status = 0) => {
      const ended = spawnSync(command, args, { cwd: demo.folder, env, encoding: "utf8" });
      expect(ended.status, `${ended.error ?? ""}${ended.stdout}${ended.stderr}`).toBe(status);
      return ended.stdout + ended.stderr;
    });
  },
});

test.describe("clients", { tag: "@neighbours" }, () => {
  test("libgit2 and JGit push", async ({ demo, run }) => {
    for (const slug of ["for-pygit2", "for-jgit"]) await demo.api("POST", "/projects", { slug, name: "Empty" });
    const remote = (slug) => `${demo.url}/git/${slug}.git`;
    const withToken = (slug) => remote(slug).replace("//", `//any:${demo.token}@`);
    run("python3", [script("push_with_pygit2.py"), withToken("reports"), withToken("for-pygit2")]);
    for (const slug of ["reports", "for-pygit2"]) expect(demo.git(slug, "show", "pygit2:notes")).toBe("Notes");

    // Debian's launcher lacks some of its libraries. With so many refs, JGit compresses its push.
    const isNeeded = /^(org.eclipse.jgit|javaewah|jsch|slf4j-(api|nop)|args4j|commons-(co|lo)|httpc|gson|xz|osgi.core)/;
    const libraries = readdirSync(JARS).filter((name) => isNeeded.test(name));
    const java = [`-Duser.home=${demo.folder}`, "-cp", libraries.map((name) => join(JARS, name)).join(":")];
    const refs = Array.from({ length: 30 }, (_, number) => `refs/heads/pygit2:refs/heads/jgit-${number}`);
    for (const slug of ["reports", "for-jgit"]) {
      run("java", [...java, "org.eclipse.jgit.pgm.Main", "--git-dir", "by-pygit2/.git", "push", remote(slug), ...refs]);
      expect(demo.git(slug, "show", "jgit-29:notes")).toBe("Notes");
    }
  });

  test("Git LFS is told that it isn't served, and pushes what has no large file", async ({ demo, run }) => {
    run("git", ["clone", `${demo.url}/git/reports.git`, "copy"]);
    const inCopy = (line, status = 0) => run("sh", ["-c", `cd copy && ${line}`], status);
    inCopy("git lfs install --local && git lfs track '*.bin' && git add . && git commit -m Track && git push");
    const refusal = inCopy("echo data > a.bin && git add . && git commit -m Add && git push", 1);
    expect(refusal).toContain("Beeuni doesn't store Git LFS files.");
    expect(demo.git("reports", "log", "-1", "--format=%s")).toBe("Track\n");
  });

  test("the OpenAPI document is valid, and a client generated from it does the main job", async ({ demo, run }) => {
    writeFileSync(join(demo.folder, "openapi.json"), await (await fetch(`${demo.url}/v1/openapi.json`)).text());
    run("openapi-spec-validator", ["openapi.json"]);
    run("openapi-python-client", ["generate", "--path", "openapi.json", "--meta", "none", "--fail-on-warning"]);
    expect(run("python3", [script("main_job.py"), demo.url, demo.token])).toBe("Done\n");
  });

  test("what Svix's library signs with an unpadded secret passes, and counts once", async ({ demo, run }) => {
    const value = `whsec_${Buffer.from("hidden-signing-key-1").toString("base64url")}`;
    await demo.api("PUT", "/projects/reports/secrets/TICKET_HOOK", { value });
    const { slug } = (await demo.api("GET", "/projects/reports/triggers")).items.find((one) => one.secret_env);
    const body = '{"city": "Köln"}';
    const headers = JSON.parse(run("python3", [script("sign_with_svix.py"), value, body]));
    const deliver = () =>
      fetch(`${demo.url}/v1/projects/reports/triggers/${slug}/webhook`, { method: "POST", headers, body });
    expect([(await deliver()).status, (await deliver()).status]).toEqual([202, 200]);
  });
});
