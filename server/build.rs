//! Builds the WASM and gathers the style, so that the binary holds all that a browser needs, under
//! names that change with their content.

use sha2::{Digest, Sha256};
use std::error::Error;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WASM_TARGET: &str = "wasm32-unknown-unknown";

fn main() {
    // Relative, or checkouts that share a target folder would serve each other's WASM.
    for source in
        ["app", "frontend", "crates/api", "crates/blueprint", "crates/policy", "style", "Cargo.toml", "Cargo.lock"]
    {
        println!("cargo::rerun-if-changed=../{source}");
    }
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<()> {
    let mut bundle = Bundle {
        out: env::var("OUT_DIR")?.into(),
        is_release: env::var("PROFILE")? == "release",
        names: Vec::new(),
        table: String::new(),
    };
    let mut generator = wasm_bindgen_cli_support::Bindgen::new();
    generator.input_path(compile_frontend(&bundle)?).web(true)?.omit_default_module_path(true);
    let mut generated = generator.remove_name_section(true).remove_producers_section(true).generate_output()?;

    let mut styles: Vec<_> = fs::read_dir("../style")?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    styles.retain(|path| path.extension().is_some_and(|extension| extension == "css"));
    styles.sort();
    let style: String = styles.iter().map(fs::read_to_string).collect::<std::io::Result<_>>()?;

    bundle.add("beeuni.wasm", "application/wasm", &generated.wasm_mut().emit_wasm())?;
    let icon = bundle.add("icon.svg", "image/svg+xml", &fs::read("../style/icon.svg")?)?;
    let sans = bundle.add("inter.woff2", "font/woff2", &fs::read("../style/fonts/inter.woff2")?)?;
    let mono = bundle.add("jetbrains-mono.woff2", "font/woff2", &fs::read("../style/fonts/jetbrains-mono.woff2")?)?;
    let bindings = bundle.add("bindings.js", "text/javascript", generated.js().as_bytes())?;
    let script = bundle.add_linking("boot.js", "text/javascript", fs::read_to_string("../frontend/boot.js")?)?;
    let style = bundle.add_linking("style.css", "text/css", style)?;

    let source = format!(
        "static FILES: &[File] = &[{}];
         pub const ASSETS: app::Assets = app::Assets {{ style: {style:?}, script: {script:?}, bindings: {bindings:?},
             icon: {icon:?}, fonts: [{sans:?}, {mono:?}] }};",
        bundle.table,
    );
    Ok(fs::write(bundle.out.join("assets.rs"), source)?)
}

fn compile_frontend(bundle: &Bundle) -> Result<PathBuf> {
    let libraries =
        Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM_TARGET]).output()?;
    if !Path::new(String::from_utf8(libraries.stdout)?.trim()).exists() {
        return Err(format!(
            "Beeuni's panel needs Rust's WASM target. Run `rustup target add {WASM_TARGET}`, and build again."
        )
        .into());
    }
    // Beside the outer build, which locks its own folder, and shared by `cargo build` and `cargo clippy`.
    let target = bundle.out.ancestors().nth(3).ok_or("OUT_DIR is not inside a target folder")?.join("frontend");
    let profile = if bundle.is_release { "wasm-release" } else { "wasm-dev" };
    let status = Command::new(env::var("CARGO")?)
        .args([
            "build",
            "--locked",
            "--package",
            "beeuni-frontend",
            "--target",
            WASM_TARGET,
            "--profile",
            profile,
            "--target-dir",
        ])
        .arg(&target)
        // The outer build's flags are for its own target, and clippy's wrapper would lint this one.
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env("CARGO_BUILD_BUILD_DIR", &target)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .output()?;
    if !status.status.success() {
        eprintln!("{}", String::from_utf8_lossy(&status.stderr));
        std::process::exit(1);
    }
    Ok(target.join(WASM_TARGET).join(profile).join("beeuni_frontend.wasm"))
}

struct Bundle {
    out: PathBuf,
    is_release: bool,
    /// Each plain name with its address.
    names: Vec<(&'static str, String)>,
    table: String,
}

impl Bundle {
    fn add(&mut self, name: &'static str, content_type: &str, content: &[u8]) -> Result<String> {
        let path = format!("/assets/{}-{name}", hex::encode(&Sha256::digest(content)[..8]));
        let mut gzip =
            flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(if self.is_release { 9 } else { 1 }));
        gzip.write_all(content)?;
        let mut brotli = brotli::CompressorWriter::new(Vec::new(), 1 << 16, if self.is_release { 11 } else { 1 }, 22);
        brotli.write_all(content)?;

        write!(self.table, "File {{ path: {path:?}, content_type: {content_type:?},")?;
        for (encoding, bytes) in
            [("identity", content.to_vec()), ("gzip", gzip.finish()?), ("brotli", brotli.into_inner())]
        {
            fs::write(self.out.join(format!("{name}.{encoding}")), bytes)?;
            write!(self.table, "{encoding}: include_bytes!(\"{name}.{encoding}\"),")?;
        }
        self.table += "},";
        self.names.push((name, path.clone()));
        Ok(path)
    }

    /// For a text that names earlier files in double quotes.
    fn add_linking(&mut self, name: &'static str, content_type: &str, text: String) -> Result<String> {
        let linked =
            self.names.iter().fold(text, |text, (name, path)| text.replace(&format!("{name:?}"), &format!("{path:?}")));
        self.add(name, content_type, linked.as_bytes())
    }
}
