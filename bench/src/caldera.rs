//! `caldera`, on a small bundle and a large one.

use crate::Result;
use crate::measure::{Table, median};
use std::path::Path;
use std::process::Command;

pub async fn run(beside: &Path) -> Result {
    let binary = beside.join("caldera");
    let folder = tempfile::tempdir_in(beside)?;
    let mut table = Table::default();
    for files in [10, 10_000] {
        let bundle = folder.path().join(format!("bundle-{files}"));
        let home = folder.path().join(format!("home-{files}"));
        for file in 1..files {
            std::fs::create_dir_all(bundle.join(format!("part-{}", file / 50)))?;
            std::fs::write(
                bundle.join(format!("part-{}/{file}.py", file / 50)),
                format!("value = {file}\n").repeat(300),
            )?;
        }
        let manifest = "name: a\nversion: 1\nruntime: {type: process, command: [sleep, 60]}\nstate: [data/]\n\
            health: {command: ['true']}\n";
        std::fs::write(bundle.join("caldera.agent.yaml"), manifest)?;
        let run = |command: &mut Command| -> Result {
            let output = command.env("CALDERA_DIR", &home).output()?;
            output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
        };
        run(Command::new(&binary).arg("init").arg(&bundle))?;
        table.add("Files of about 4 kB", files.to_string());
        for verb in ["validate", "update"] {
            table.add(
                &format!("`caldera {verb}`"),
                median(async |_| run(Command::new(&binary).arg(verb).arg(&bundle))).await?,
            );
        }
        let copy = r#"cp -R "$0" "$0.new" && sync -f "$0.new" && rm -rf "$0.old" && mv "$0.new" "$0.old""#;
        table.add(
            "For comparison: `cp -R`, `sync -f`, `rm -rf`",
            median(async |_| run(Command::new("sh").args(["-c", copy]).arg(&bundle))).await?,
        );
    }
    table.print();
    Ok(())
}
