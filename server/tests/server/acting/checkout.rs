//! A working copy, for the real `git` program.

use super::*;

pub struct Checkout {
    pub folder: tempfile::TempDir,
    remote: String,
}

impl Caller {
    pub fn remote(&self, slug: &str) -> String {
        format!("{}/git/{slug}.git", self.url.replace("//", &format!("//any:{}@", self.token)))
    }

    pub async fn clones(&self) -> Checkout {
        let checkout = Checkout::new(self.remote("p"));
        checkout.ok(&format!("clone {} .", checkout.remote)).await;
        checkout
    }

    /// Pushes an edit of the manifest to a branch, and answers its change request.
    pub async fn requests(&self, branch: &str, edit: impl FnOnce(&str) -> String) -> Value {
        let checkout = self.clones().await;
        checkout.edit(edit).await;
        self.requests_from(&checkout, branch).await
    }

    pub async fn requests_from(&self, checkout: &Checkout, branch: &str) -> Value {
        assert_eq!(checkout.push(&format!("HEAD:refs/heads/{branch}")).await, "ok");
        self.ok("POST P/change-requests", json!({ "title": "A change", "head": branch })).await
    }

    pub async fn merges(&self, request: &Value) -> Reply {
        let route = format!("POST P/change-requests/{}/merge", request["number"]);
        self.call(&route, json!({ "head_commit": request["head_commit"] })).await
    }

    pub async fn reviews(&self, request: &Value) -> Value {
        self.get(&format!("P/change-requests/{}", request["number"])).await
    }
}

impl Live {
    /// Runs git in the server's own repository.
    pub async fn served(&self, line: &str) -> String {
        let folder = self.app.store.repository_folder("p").await.unwrap();
        let output =
            tokio::process::Command::new("git").current_dir(folder).args(line.split(' ')).output().await.unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }
}

impl Checkout {
    pub fn new(remote: String) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), remote }
    }

    fn command(&self, line: &str) -> tokio::process::Command {
        let mut git = tokio::process::Command::new("git");
        git.current_dir(&self.folder)
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("GIT_TERMINAL_PROMPT", "0");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "credential.helper="]);
        git.args(line.split(' '));
        git
    }

    /// Whether it succeeded, and all that it printed.
    pub async fn git(&self, line: &str) -> (bool, String) {
        let output = self.command(line).output().await.unwrap();
        (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().into())
    }

    pub async fn ok(&self, line: &str) -> String {
        let (succeeded, printed) = self.git(line).await;
        assert!(succeeded, "git {line}: {printed}");
        printed
    }

    pub async fn commit(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(path), content).unwrap();
        self.ok("add --all").await;
        self.ok("commit -m Change").await;
    }

    pub async fn edit(&self, edit: impl FnOnce(&str) -> String) {
        self.commit("beeuni.yaml", edit(&std::fs::read_to_string(self.folder.path().join("beeuni.yaml")).unwrap()))
            .await;
    }

    /// Makes a commit of 900,000 files from a few trees that repeat, and answers it. Each folder's name is this long.
    pub async fn commit_many_files(&self, name_length: usize) -> String {
        let mut entry = format!("100644 blob {}", self.ok("rev-parse HEAD:beeuni.yaml").await);
        for width in [90, 100, 100] {
            let listing: String = (0..width).map(|index| format!("{entry}\t{index:0name_length$}\n")).collect();
            entry = format!("040000 tree {}", self.fed("mktree", listing).await);
        }
        let top = format!("{}\n{entry}\tmany\n", self.ok("ls-tree HEAD").await);
        self.ok(&format!("commit-tree -p HEAD -m Many {}", self.fed("mktree", top).await)).await
    }

    pub async fn fed(&self, line: &str, input: String) -> String {
        let file = self.folder.path().join(".git/input");
        std::fs::write(&file, input).unwrap();
        let output = self.command(line).stdin(std::fs::File::open(file).unwrap()).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// `ok`, or what git printed.
    pub async fn push(&self, refs: &str) -> String {
        let (succeeded, printed) = self.git(&format!("push {} {refs}", self.remote)).await;
        if succeeded { "ok".into() } else { printed }
    }
}

#[track_caller]
pub fn says(printed: &str, texts: &[&str]) {
    assert!(texts.iter().all(|text| printed.contains(text)), "{texts:?} in:\n{printed}");
}
