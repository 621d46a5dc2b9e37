//! Connects to a store, and brings its tables up to date.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Connection, SqlStr};

use super::{PATIENCE, Store};

/// The store's format version is the number of these that it has had.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/1.sql")];
const VERSIONS: &str = "hearken_migrations";
/// A commit is on the disk before it returns, and what is deleted is overwritten.
const PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON";
const POSTGRES_CONNECTIONS: u32 = 8;

/// Makes the file if it is new, for its owner alone. SQLite gives its journal the same mode.
fn file_url(path: &Path) -> Result<String> {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)?;
    let escaped = std::path::absolute(path)?
        .to_string_lossy()
        .replace('%', "%25");
    Ok(SqliteConnectOptions::new()
        .filename(escaped)
        .to_url_lossy()
        .into())
}

/// Refuses a SQLite file that is another program's.
async fn check_owner(connection: &mut AnyConnection) -> Result<()> {
    let tables: Vec<String> =
        sqlx::query_scalar("SELECT name FROM sqlite_master WHERE type = 'table'")
            .fetch_all(connection)
            .await
            .map_err(plain)?;
    ensure!(
        tables.is_empty() || tables.iter().any(|name| name == VERSIONS),
        "it is another program's database"
    );
    Ok(())
}

async fn migrate(connection: &mut AnyConnection) -> Result<()> {
    let migration = |(sql, version): (&&'static str, i64)| {
        Migration::new(
            version,
            "".into(),
            MigrationType::Simple,
            SqlStr::from_static(sql),
            false,
        )
    };
    let mut migrator =
        Migrator::with_migrations(MIGRATIONS.iter().zip(1..).map(migration).collect());
    migrator.dangerous_set_table_name(VERSIONS);
    let mut outcome = migrator.run(&mut *connection).await;
    // SQLite has no lock for this, so another process may have been first with each migration.
    for _ in MIGRATIONS {
        if let Err(MigrateError::ExecuteMigration(..)) = outcome {
            outcome = migrator.run(&mut *connection).await;
        }
    }
    match outcome {
        Err(MigrateError::VersionMissing(version)) => bail!(
            "its format is {version}, and this Hearken knows only up to {}; upgrade Hearken",
            MIGRATIONS.len()
        ),
        other => other.map_err(plain),
    }
}

/// sqlx's messages have their causes in them already.
fn plain(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("{error}")
}

impl Store {
    /// Opens a file or a `postgres://` address. An error does not quote the address, which may hold a password.
    pub(crate) async fn open(place: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        match place.split_once("://") {
            None => async { Self::connect(&file_url(Path::new(place))?, true).await }
                .await
                .with_context(|| format!("cannot use the store {place}")),
            Some(("postgres" | "postgresql", _)) => Self::connect(place, false)
                .await
                .context("cannot use the PostgreSQL store"),
            Some(_) => Err(crate::settings::wrong(
                "--store takes a file's path or a postgres:// address",
            )),
        }
    }

    async fn connect(url: &str, is_sqlite: bool) -> Result<Self> {
        let first = tokio::time::timeout(5 * PATIENCE, AnyConnection::connect(url)).await;
        let mut first = first.context("it does not answer")?.map_err(plain)?;
        if is_sqlite {
            check_owner(&mut first).await?;
        }
        migrate(&mut first).await?;
        first.close().await.map_err(plain)?;
        let pool = AnyPoolOptions::new().acquire_timeout(PATIENCE);
        let pool = match is_sqlite {
            true => pool.max_connections(1).after_connect(|connection, _| {
                Box::pin(async { sqlx::raw_sql(PRAGMAS).execute(connection).await.map(drop) })
            }),
            false => pool.max_connections(POSTGRES_CONNECTIONS),
        };
        Ok(Self {
            pool: pool.connect(url).await.map_err(plain)?,
            is_sqlite,
        })
    }
}
