//! What Beeuni needs of a PostgreSQL, checked at the start.

use super::OpenError;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{AnyConnection, ConnectOptions, Connection, Executor, Row};
use std::time::Duration;
use url::Url;

const ROOT_CERTIFICATE: [&str; 3] = ["sslrootcert", "ssl-root-cert", "ssl-ca"];

/// The URL that has sqlx check a certificate where libpq would. By itself, under `require`, it checks none.
pub fn checked_url(given: &str) -> Result<String, OpenError> {
    if !["postgres://", "postgresql://"].iter().any(|scheme| given.starts_with(scheme)) {
        return Err(OpenError::NotPostgres);
    }
    let mut url = Url::parse(given).map_err(sqlx::Error::config)?;
    let (roots, others): (Vec<_>, Vec<_>) =
        url.query_pairs().into_owned().partition(|(name, _)| ROOT_CERTIFICATE.contains(&name.as_str()));
    let has_root = !roots.is_empty() || std::env::var_os("PGSSLROOTCERT").is_some_and(|root| !root.is_empty());
    if roots.iter().any(|(_, root)| root == "system") {
        url.query_pairs_mut().clear().extend_pairs(others).append_pair("sslmode", "verify-full");
    } else if has_root && matches!(PgConnectOptions::from_url(&url)?.get_ssl_mode(), PgSslMode::Require) {
        url.query_pairs_mut().append_pair("sslmode", "verify-ca");
    }
    Ok(url.into())
}

/// A connection's settings, prepared statements and locks must stay its own. A pooler that lends by transaction
/// shows itself: one connection changes its server's process, or two share one.
pub async fn require_own_sessions(url: &str) -> Result<(), OpenError> {
    const PROCESS: &str = "SELECT CAST(pg_backend_pid() AS TEXT)";
    const PATIENCE: Duration = Duration::from_secs(10);
    let mut one = AnyConnection::connect(url).await.map_err(|error| match error.to_string() {
        cause if cause.contains("unsupported startup parameter") => OpenError::Pooled,
        _ => error.into(),
    })?;
    let compare = async {
        let before = text(&mut one, PROCESS).await?;
        let mut other = AnyConnection::connect(url).await?;
        other.execute("BEGIN").await?;
        let others = text(&mut other, PROCESS).await?;
        let mut is_own = others != before && text(&mut one, PROCESS).await? == before;
        other.execute("ROLLBACK").await?;
        // One that lends its connections in turn shows itself only now.
        for _ in 0..2 {
            is_own &= text(&mut one, PROCESS).await? == before;
        }
        other.close().await.map(|()| is_own)
    };
    match tokio::time::timeout(PATIENCE, compare).await {
        Ok(Ok(true)) => Ok(one.close().await?),
        Ok(Err(error)) if !error.to_string().contains("pooling mode") => Err(error.into()),
        Ok(_) => Err(OpenError::Pooled),
        Err(_) => Err(OpenError::Crowded),
    }
}

/// `SQL_ASCII` keeps any bytes as they are, so it does too.
pub async fn require_unicode(connection: &mut AnyConnection) -> Result<(), OpenError> {
    match text(connection, "SHOW server_encoding").await?.as_str() {
        "UTF8" | "SQL_ASCII" => Ok(()),
        other => Err(OpenError::Encoding(other.into())),
    }
}

/// Not as a prepared statement, which a pooler may fail on.
async fn text(connection: &mut AnyConnection, select: &'static str) -> sqlx::Result<String> {
    connection.fetch_one(select).await?.try_get(0)
}
