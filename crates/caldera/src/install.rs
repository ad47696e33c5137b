//! `init` and `update`. Each step leaves the present version, and all state, as they were.

use crate::bundle::{Bundle, copy_entry};
use crate::home::{Home, OWN, Version, at};
use crate::request::Request;
use crate::trial::Trial;
use crate::{Result, control, secrets, state};
use blueprint::{RuntimeKind, as_typed};
use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use terminal::say;

const VERSIONS: &str = "versions";

pub fn init(bundle: &Path, dir: &Path) -> Result {
    let bundle = installable(bundle, dir)?;
    if dir.join("current").symlink_metadata().is_ok() {
        return Err(format!(
            "{} is taken. To replace an installed agent, run `caldera update`",
            dir.join("current").display()
        )
        .into());
    }
    let secrets = secrets::gather(&bundle.reading.blueprint, Default::default())?;
    at(dir, fs::DirBuilder::new().recursive(true).mode(0o700).create(dir.join(OWN).join(VERSIONS)))?;
    let home = Home { root: dir.canonicalize()? };
    let _lock = lock(&home)?;
    home.write("id", &format!("{:016x}", rand::random::<u64>()))?;
    secrets::store(&home, &secrets)?;
    let (version, _) = unpack(&home, &bundle)?;
    home.make_current(&version)?;
    Ok(say!("Installed {}. Start it with: caldera run --dir {}", version.label(), dir.display())?)
}

pub async fn update(bundle: &Path, dir: &Path) -> Result {
    let home = Home::open(dir)?;
    let bundle = installable(bundle, dir)?;
    let _lock = lock(&home)?;
    // A supervisor may still be trying the version of an update that was killed. It answers once it is done.
    control::ask(&home, Request::Status).await?;
    let present = home.current()?;
    let new = &bundle.reading.blueprint;
    if new.name != present.blueprint.name {
        return Err(format!(
            "this is `{}`, and the bundle is `{}`, which would get its secrets and state. Nothing was changed",
            present.blueprint.name, new.name
        )
        .into());
    }
    new.asks_beyond(&present.blueprint)
        .1
        .iter()
        .for_each(|binding| eprintln!("It newly asks for a binding to {}.", binding.in_words()));
    let secrets = secrets::gather(new, secrets::load(&home)?)?;
    let switched = async {
        let (version, seeded) = unpack(&home, &bundle)?;
        eprintln!("Trying {}.", version.label());
        control::ask(&home, Request::Switch(Trial { folder: version.folder, secrets, seeded })).await
    };
    let switched = switched.await;
    // Without an answer the trial may be going on, and its folder must stay.
    control::ask(&home, Request::Status).await?;
    eprintln!("Removing what is no longer used.");
    prune(&home)?;
    let message = switched?.message();
    for (key, value) in home.stored_settings()? {
        if let Err(fault) = new.settings.check(&key, &as_typed(&value)) {
            eprintln!("warning: the stored value of `{key}` doesn't apply to this version. {fault}");
        }
    }
    Ok(say!("{message}")?)
}

fn lock(home: &Home) -> Result<File> {
    Ok(home.try_lock("update.lock")?.ok_or("another update of this agent is under way")?)
}

fn installable(given: &Path, dir: &Path) -> Result<Bundle> {
    let dir = dir.canonicalize().ok();
    let bundle = Bundle::open(given, dir.as_deref())?;
    if !bundle.reading.issues.is_empty() {
        bundle.validated().print(false)?;
    }
    let runtime = &bundle.reading.blueprint.runtime;
    let is_made = |path: &&String| {
        path.starts_with('/')
            || bundle.root.join(path).is_dir()
            || bundle.reading.blueprint.state.iter().any(|state| Path::new(state).starts_with(path))
    };
    Err(match runtime.workdir.iter().find(|path| !is_made(path)) {
        _ if !bundle.reading.is_valid() => "the bundle is not valid, so nothing was written".into(),
        _ if runtime.kind == RuntimeKind::Compose => {
            "`caldera` runs the runtimes `process` and `adapter`, not `compose`".into()
        }
        _ if dir.as_ref() == Some(&bundle.root) => "install it outside the bundle's own folder, with --dir".into(),
        Some(workdir) => format!("its `workdir`, `{workdir}`, is no folder of the bundle").into(),
        None => return Ok(bundle),
    })
}

/// Makes a new version's folder, whole and on disk. Nothing refers to it yet.
fn unpack(home: &Home, bundle: &Bundle) -> Result<(Version, Vec<(PathBuf, SystemTime)>)> {
    let folder = home.own(VERSIONS).join(format!("{:016x}", rand::random::<u64>()));
    let blueprint = &bundle.reading.blueprint;
    let (seeds, code): (Vec<_>, Vec<_>) =
        bundle.entries.iter().partition(|(path, _)| blueprint.state.iter().any(|state| path.starts_with(state)));
    eprintln!("Copying {}.", api::count(code.len(), "file"));
    at(&folder, fs::create_dir_all(&folder))?;
    for (path, entry) in code {
        let to = folder.join(path);
        at(&to, copy_entry(&bundle.root, path, entry, &to))?;
    }
    let version = Version::read(folder)?;
    if version.blueprint != *blueprint {
        return Err("the bundle changed while it was being copied".into());
    }
    eprintln!("Linking the state.");
    state::link_anew(home, &version)?;
    let seeded = state::seed(home, bundle, &seeds)?;
    eprintln!("Syncing.");
    sync(&version.folder)?;
    Ok((version, seeded))
}

/// One call for the whole file system is far quicker than one a file.
fn sync(folder: &Path) -> Result {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(at(folder, File::open(folder))?)?;
    #[cfg(not(target_os = "linux"))]
    at(folder, File::open(folder)).map(|_| rustix::fs::sync())?;
    Ok(())
}

fn prune(home: &Home) -> Result {
    let current = home.current()?.folder;
    for entry in fs::read_dir(home.own(VERSIONS))? {
        let folder = entry?.path();
        if folder.canonicalize()? != current
            && let Err(error) = fs::remove_dir_all(&folder)
        {
            eprintln!("warning: {} could not be removed: {error}", folder.display());
        }
    }
    Ok(())
}
