//! A table as JSON Lines, which either database can write and read: its column names, then a list for each row.

use super::{BackupError, Result};
use crate::kernel::store::{Arg, Statement, Store, sql};
use base64::prelude::*;
use futures_util::TryStreamExt;
use itertools::Itertools;
use serde_json::{Value, json};
use sqlx::{AnyConnection, FromRow, Row};
use std::io::{BufRead, Write};

/// Other tables refer to these.
const PARENTS: [&str; 4] = ["people", "groups", "projects", "apps"];
/// PostgreSQL numbers their rows.
const NUMBERED: [&str; 2] = ["events", "prompts"];
const MIGRATIONS: &str = "_sqlx_migrations";
const ROWS_AT_ONCE: usize = 64;

pub struct Table {
    pub name: String,
    columns: Vec<(String, Kind)>,
}

#[derive(Clone, Copy)]
enum Kind {
    Integer,
    Text,
    Bytes,
}

#[derive(FromRow)]
struct ColumnRow {
    of_table: String,
    name: String,
    declared: String,
}

/// In an order in which they can be filled.
pub async fn all(store: &Store, connection: &mut AnyConnection) -> sqlx::Result<Vec<Table>> {
    let select = match store.is_postgres {
        true => sql!(
            "SELECT CAST(table_name AS TEXT) AS of_table, CAST(column_name AS TEXT) AS name,
                 upper(data_type) AS declared
             FROM information_schema.columns WHERE table_schema = current_schema()
             ORDER BY table_name, ordinal_position"
        ),
        false => sql!(
            "SELECT tables.name AS of_table, columns.name, columns.type AS declared
             FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
             WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%' ORDER BY tables.name, columns.cid"
        ),
    };
    let rows = select.fetch::<ColumnRow>(connection).await?;
    let kind = |declared: &str| match declared {
        "TEXT" => Kind::Text,
        "BLOB" | "BYTEA" => Kind::Bytes,
        _ => Kind::Integer,
    };
    let tables =
        rows.chunk_by(|a, b| a.of_table == b.of_table).filter(|rows| rows[0].of_table != MIGRATIONS).map(|rows| {
            Table {
                name: rows[0].of_table.clone(),
                columns: rows.iter().map(|row| (row.name.clone(), kind(&row.declared))).collect(),
            }
        });
    Ok(tables
        .sorted_by_key(|table| PARENTS.iter().position(|name| *name == table.name).unwrap_or(PARENTS.len()))
        .collect())
}

impl Table {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    /// Answers how many rows it wrote.
    pub async fn write(&self, connection: &mut AnyConnection, file: &mut impl Write) -> Result<u64> {
        writeln!(file, "{}", json!(Vec::from_iter(self.names())))?;
        let select = format!("SELECT {} FROM {}", self.names().join(", "), self.name);
        let mut rows = Statement::naming_tables(select, Vec::new()).query().fetch(connection);
        let mut count = 0;
        while let Some(row) = rows.try_next().await? {
            let cell = |(index, (_, kind)): (usize, &(String, Kind))| match kind {
                Kind::Integer => row.try_get::<Option<i64>, _>(index).map(Value::from),
                Kind::Text => row.try_get::<Option<String>, _>(index).map(Value::from),
                Kind::Bytes => row.try_get::<Vec<u8>, _>(index).map(|bytes| BASE64_STANDARD.encode(bytes).into()),
            };
            writeln!(file, "{}", self.columns.iter().enumerate().map(cell).collect::<sqlx::Result<Value>>()?)?;
            count += 1;
        }
        Ok(count)
    }

    /// Replaces its rows, and answers how many it has now.
    pub async fn read(&self, store: &Store, connection: &mut AnyConnection, file: impl BufRead) -> Result<u64> {
        let damaged = |number: usize| BackupError::Damaged(format!("line {} of the table `{}`", number + 1, self.name));
        let mut lines = file.lines().enumerate();
        if lines.next().map(|(_, line)| line).transpose()? != Some(json!(Vec::from_iter(self.names())).to_string()) {
            return Err(damaged(0));
        }
        let run = async |sql, args, connection: &mut _| Statement::naming_tables(sql, args).execute(connection).await;
        run(format!("DELETE FROM {}", self.name), Vec::new(), connection).await?;

        let is_numbered = store.is_postgres && NUMBERED.contains(&self.name.as_str());
        let insert = |rows: usize| {
            let width = self.columns.len();
            let values = (0..rows)
                .map(|row| (1..=width).map(|column| format!("${}", row * width + column)).join(","))
                .join("),(");
            let overriding = if is_numbered { "OVERRIDING SYSTEM VALUE" } else { "" };
            format!("INSERT INTO {} ({}) {overriding} VALUES ({values})", self.name, self.names().join(", "))
        };
        let full = insert(ROWS_AT_ONCE);
        let mut count = 0;
        loop {
            let mut args = Vec::new();
            let mut rows = 0;
            for (number, line) in lines.by_ref().take(ROWS_AT_ONCE) {
                args.extend(self.parse(&line?).ok_or_else(|| damaged(number))?);
                rows += 1;
            }
            if rows == 0 {
                break;
            }
            count += run(if rows == ROWS_AT_ONCE { full.clone() } else { insert(rows) }, args, connection).await?;
        }
        if is_numbered {
            let next = format!("SELECT setval(pg_get_serial_sequence('{0}', 'id'), MAX(id)) FROM {0}", self.name);
            run(next, Vec::new(), connection).await?;
        }
        Ok(count)
    }

    fn parse(&self, line: &str) -> Option<Vec<Arg>> {
        let cells = serde_json::from_str::<Vec<Value>>(line).ok().filter(|cells| cells.len() == self.columns.len())?;
        let arg = |(cell, (_, kind)): (Value, &(String, Kind))| match kind {
            Kind::Integer => serde_json::from_value(cell).ok().map(Arg::Integer),
            Kind::Text => serde_json::from_value(cell).ok().map(Arg::Text),
            Kind::Bytes => BASE64_STANDARD.decode(cell.as_str()?).ok().map(Arg::Bytes),
        };
        cells.into_iter().zip(&self.columns).map(arg).collect()
    }
}
