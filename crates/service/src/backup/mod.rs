//! A whole store as a folder: every table as of one moment, and a pack of each project's git objects.
//! No object is ever pruned, so packs that are made after that moment hold all that the tables name.

mod checksums;
mod tables;

use crate::Config;
use crate::kernel::audit::{self, Event, Rows};
use crate::kernel::store::{OpenError, Store, sql};
use crate::kernel::vault::{KEY_FILE, Vault, key_check, write_key};
use crate::manifests::{keep_repositories, repository_name};
use policy::{Actor, Operation, ProjectId, ResourceName};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, FromRow};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};

/// The first had no checksums.
const FORMAT: u32 = 2;
const CONTENTS: &str = "backup.json";

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("{} is there already. Name a folder that doesn't exist yet", .0.display())]
    Exists(PathBuf),
    #[error("there is no store in {}. Name it with --data, and --database-url if it uses PostgreSQL", .0.display())]
    NoStore(PathBuf),
    #[error("{} is not a backup: it has no {CONTENTS} that can be read", .0.display())]
    NotABackup(PathBuf),
    #[error("this backup was made by a newer Beeuni. Upgrade Beeuni to restore it")]
    Newer,
    #[error("the backup is damaged at {0}. Nothing was restored")]
    Damaged(String),
    #[error(
        "that store is not empty, and was left untouched. \
         Restore into a new --data folder, and a new database if you use PostgreSQL"
    )]
    NotEmpty,
    #[error("the backup's secrets are sealed with a key that is not at {}. \
        Name its file with --key, or set BEEUNI_ENCRYPTION_KEY. Nothing was restored", .0.display())]
    KeyMissing(PathBuf),
    #[error("can't copy the repository {name}: {cause}")]
    Repository { name: String, cause: repo::Error },
    #[error("can't use the database: {0}")]
    Database(#[from] sqlx::Error),
    #[error("can't read or write a file: {0}")]
    File(#[from] io::Error),
}

type Result<T> = std::result::Result<T, BackupError>;

#[derive(Serialize, Deserialize)]
pub struct Copied {
    format: u32,
    /// The last migration.
    schema: i64,
    pub time: jiff::Timestamp,
    /// By table.
    pub rows: BTreeMap<String, u64>,
}

/// Where a backup's key is put: outside it, so that a copy of the folder opens no secret.
pub fn key_beside(backup: &Path) -> PathBuf {
    backup.components().collect::<PathBuf>().with_added_extension("key")
}

/// It only reads the store, and doesn't migrate it.
pub async fn back_up(config: &Config, to: &Path) -> Result<Copied> {
    let to = std::path::absolute(to)?;
    if let Some(taken) = [to.clone(), key_beside(&to)].into_iter().find(|path| path.exists()) {
        return Err(BackupError::Exists(taken));
    }

    let no_store = || BackupError::NoStore(config.data.clone());
    config.has_store().then_some(()).ok_or_else(no_store)?;
    let (store, _) = Store::connect(config).await?;
    let _kept = keep_repositories(&config.repositories())?;
    let mut moment = store.begin_read(&store.readers).await?;
    let tables =
        Some(tables::all(&store, &mut moment).await?).filter(|tables| !tables.is_empty()).ok_or_else(no_store)?;
    let schema = sql!("SELECT MAX(version) FROM _sqlx_migrations").fetch_value(&mut moment).await?;
    store.migrations().version_exists(schema).then_some(()).ok_or(OpenError::Newer)?;

    let parent = to.parent().unwrap_or(&to);
    fs::create_dir_all(parent)?;
    let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let draft = tempfile::Builder::new().prefix(".unfinished-backup-").permissions(owner_only).tempdir_in(parent)?;
    let mut copied = Copied { format: FORMAT, schema, time: jiff::Timestamp::now(), rows: BTreeMap::new() };
    for table in tables {
        let mut file = BufWriter::new(File::create(draft.path().join(format!("{}.jsonl", table.name)))?);
        copied.rows.insert(table.name.clone(), table.write(&mut moment, &mut file).await?);
        file.into_inner().map_err(io::Error::from)?;
    }
    let repositories = repositories(&mut moment).await?;
    let check = key_check(&mut moment).await?;
    moment.commit().await?;
    store.close().await;
    for (name, refs) in repositories {
        let pack = File::create(draft.path().join(format!("{name}.pack")))?;
        let written = repo::export(&config.repositories().join(&name), refs.values(), pack);
        written.map_err(|cause| BackupError::Repository { name, cause })?;
    }
    fs::write(draft.path().join(CONTENTS), serde_json::to_vec_pretty(&copied).map_err(io::Error::from)?)?;
    checksums::write(draft.path())?;
    for entry in fs::read_dir(&draft)? {
        File::open(entry?.path())?.sync_all()?;
    }
    File::open(&draft)?.sync_all()?;
    // The file may be left from another store, while a variable gives the real key.
    if let Some(key) =
        read_key(&config.data.join(KEY_FILE))?.filter(|key| Vault::with_key(key, check.as_deref()).is_ok())
    {
        write_key(&key_beside(&to), &key)?;
    }
    fs::rename(&draft, &to)?;
    File::open(parent)?.sync_all()?;
    Ok(copied)
}

/// Into an empty store, of either database, in one transaction. `given_key` is used and not written down.
pub async fn restore(config: &Config, from: &Path, key_file: &Path, given_key: Option<SecretString>) -> Result<Copied> {
    let contents =
        fs::read(from.join(CONTENTS)).ok().and_then(|json| serde_json::from_slice::<serde_json::Value>(&json).ok());
    let contents = contents.ok_or_else(|| BackupError::NotABackup(from.into()))?;
    if contents["format"].as_u64() > Some(FORMAT.into()) {
        return Err(BackupError::Newer);
    }
    let copied: Copied = serde_json::from_value(contents).map_err(|_| BackupError::Damaged(CONTENTS.into()))?;
    let (store, _lock) = Store::connect(config).await?;
    let restored = fill(&store, config, from, &copied, key_file, given_key).await;
    store.close().await;
    restored.map(|()| copied)
}

async fn fill(
    store: &Store,
    config: &Config,
    from: &Path,
    copied: &Copied,
    key_file: &Path,
    given_key: Option<SecretString>,
) -> Result<()> {
    let migrations = store.migrations();
    migrations.version_exists(copied.schema).then_some(()).ok_or(BackupError::Newer)?;
    let checked = (copied.format > 1 || checksums::are_in(from)).then(|| checksums::check(from)).transpose()?;
    store.require_unicode().await?;
    let mut transaction = store.writers.begin().await?;
    tables::all(store, &mut transaction).await?.is_empty().then_some(()).ok_or(BackupError::NotEmpty)?;
    if store.is_postgres {
        // It lies idle while git works.
        sql!("SET LOCAL idle_in_transaction_session_timeout = 0").execute(&mut transaction).await?;
    }
    migrations.run_to(copied.schema, &mut *transaction).await.map_err(OpenError::from)?;
    let open = |name: String| match &checked {
        Some(checked) if !checked.contains(&name) => {
            Err(BackupError::Damaged(format!("{name}, which has no checksum")))
        }
        _ => File::open(from.join(&name)).map_err(|error| BackupError::Damaged(format!("{name}: {error}"))),
    };
    for table in tables::all(store, &mut transaction).await? {
        let file = BufReader::new(open(format!("{}.jsonl", table.name))?);
        if Some(&table.read(store, &mut transaction, file).await?) != copied.rows.get(&table.name) {
            return Err(BackupError::Damaged(format!("the table `{}`, which has lost or gained rows", table.name)));
        }
    }
    migrations.run(&mut *transaction).await.map_err(OpenError::from)?;

    // The very key that `serve` would take.
    let own_file = config.data.join(KEY_FILE);
    let mut to_keep = None;
    if let Some(check) = key_check(&mut transaction).await? {
        let key = match given_key.or(read_key(&own_file)?) {
            Some(key) => key,
            None => {
                to_keep.insert(read_key(key_file)?.ok_or_else(|| BackupError::KeyMissing(key_file.into()))?).clone()
            }
        };
        Vault::with_key(&key, Some(&check))?;
    }
    for (name, refs) in repositories(&mut transaction).await? {
        let imported = repo::import(&config.repositories().join(&name), &refs, open(format!("{name}.pack"))?);
        imported.map_err(|cause| BackupError::Repository { name, cause })?;
    }
    to_keep.map(|key| write_key(&own_file, &key)).transpose()?;
    let event = Event::new(Actor::Operator, Operation::StoreRestore, ResourceName::Account);
    audit::append(&[Rows::of(&[event.creating(serde_json::json!({ "backup": copied.time }))], None)], &mut transaction)
        .await?;
    Ok(transaction.commit().await?)
}

fn read_key(file: &Path) -> io::Result<Option<SecretString>> {
    file.exists().then(|| fs::read_to_string(file).map(Into::into)).transpose()
}

/// A project without refs has one row, with neither name nor target.
#[derive(FromRow)]
struct RefRow {
    id: ProjectId,
    slug: String,
    name: Option<String>,
    target: Option<String>,
}

/// The refs of each repository, by its folder's name.
async fn repositories(connection: &mut AnyConnection) -> Result<BTreeMap<String, BTreeMap<String, String>>> {
    let select = sql!("SELECT id, slug, refs.name, target FROM projects LEFT JOIN refs ON project_id = id");
    let mut repositories = BTreeMap::<_, BTreeMap<_, _>>::new();
    for RefRow { id, slug, name, target } in select.fetch(connection).await? {
        // It becomes a path.
        manifest::is_valid_name(&slug).then_some(()).ok_or_else(|| BackupError::Damaged("a project's slug".into()))?;
        repositories.entry(repository_name(&slug, id)).or_default().extend(name.zip(target));
    }
    Ok(repositories)
}
