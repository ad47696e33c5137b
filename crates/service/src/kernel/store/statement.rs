//! A query with its arguments, built before there is a connection to run it on.

use policy::Actor;
use policy::Id;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AssertSqlSafe, FromRow, SqlSafeStr, SqlStr};

/// The types that both databases read alike. A null keeps its type, which PostgreSQL needs.
#[derive(Clone, Debug)]
pub enum Arg {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

pub struct Statement {
    sql: SqlStr,
    args: Vec<Arg>,
}

/// `sql!("DELETE FROM people WHERE id = $1", id)`. The query is a literal, so no input can join it.
macro_rules! sql {
    ($sql:literal $(, $arg:expr)* $(,)?) => {
        $crate::kernel::store::Statement::new($sql, vec![$($crate::kernel::store::Arg::from($arg)),*])
    };
}

pub(crate) use sql;

impl Statement {
    pub fn new(sql: &'static str, args: Vec<Arg>) -> Self {
        Self { sql: sql.into_sql_str(), args }
    }

    /// For a query with names in it, which must be the database's own.
    pub fn naming_tables(sql: String, args: Vec<Arg>) -> Self {
        Self { sql: AssertSqlSafe(sql).into_sql_str(), args }
    }

    /// Adds a fixed piece of SQL, in which each `?` stands for the next of `args`.
    pub fn push(&mut self, piece: &'static str, args: impl IntoIterator<Item = Arg>) {
        self.push_all([(piece, args)]);
    }

    pub fn push_all<A: IntoIterator<Item = Arg>>(&mut self, pieces: impl IntoIterator<Item = (&'static str, A)>) {
        let mut sql = self.sql.as_str().to_owned();
        for (piece, args) in pieces {
            let mut rest = piece;
            for arg in args {
                let Some((before, after)) = rest.split_once('?') else { break };
                self.args.push(arg);
                sql += &format!("{before}${}", self.args.len());
                rest = after;
            }
            sql += rest;
        }
        self.sql = AssertSqlSafe(sql).into_sql_str();
    }

    /// Adds `piece`, then `IN` with these values, of which there is at least one.
    pub fn push_in(&mut self, piece: &'static str, values: &[&str]) {
        let separators = std::iter::once(" IN (?").chain(std::iter::repeat(",?"));
        let list = separators.zip(values).map(|(separator, value)| (separator, Some(Arg::from(*value))));
        self.push_all([(piece, None)].into_iter().chain(list).chain([(")", None)]));
    }

    /// Adds a table of the rows that `fetch_packed` answered. The first column of each is `value ->> 0`.
    pub fn push_packed(&mut self, rows: String, connection: &AnyConnection) {
        let table =
            if is_postgres(connection) { "jsonb_array_elements(CAST(? AS jsonb))" } else { "jsonb_each(jsonb(?))" };
        self.push(table, [rows.into()]);
    }

    /// Its rows as one JSON list of lists, since each row that is handed over costs more than finding it.
    /// `columns` gives them names.
    pub async fn fetch_packed(self, columns: &[&'static str], connection: &mut AnyConnection) -> sqlx::Result<String> {
        let columns = columns.join(", ");
        let packed = match is_postgres(connection) {
            true => format!("CAST(COALESCE(json_agg(json_build_array({columns})), '[]') AS TEXT)"),
            false => format!("json_group_array(json_array({columns}))"),
        };
        let sql = format!("WITH found ({columns}) AS ({}) SELECT {packed} FROM found", self.sql.as_str());
        Self { sql: AssertSqlSafe(sql).into_sql_str(), ..self }.fetch_value(connection).await
    }

    /// Like `fetch`, by way of `fetch_packed`. The query has a column for each field of `T`, in their order.
    pub async fn fetch_many<T: DeserializeOwned>(self, connection: &mut AnyConnection) -> sqlx::Result<Vec<T>> {
        let packed = self.fetch_packed(columns_of::<T>(), connection).await?;
        serde_json::from_str(&packed).map_err(sqlx::Error::decode)
    }

    /// The bytes of its arguments.
    pub fn size(&self) -> usize {
        let size = |arg: &Arg| match arg {
            Arg::Integer(_) => size_of::<i64>(),
            Arg::Text(text) => text.as_ref().map_or(0, String::len),
            Arg::Bytes(bytes) => bytes.len(),
        };
        self.args.iter().map(size).sum()
    }

    /// Answers how many rows it changed.
    pub async fn execute(self, connection: &mut AnyConnection) -> sqlx::Result<u64> {
        Ok(self.query().execute(connection).await?.rows_affected())
    }

    pub async fn fetch<T: for<'r> FromRow<'r, AnyRow>>(self, connection: &mut AnyConnection) -> sqlx::Result<Vec<T>> {
        self.query().fetch_all(connection).await?.iter().map(T::from_row).collect()
    }

    pub async fn fetch_one<T: for<'r> FromRow<'r, AnyRow>>(self, connection: &mut AnyConnection) -> sqlx::Result<T> {
        self.fetch(connection).await?.pop().ok_or(sqlx::Error::RowNotFound)
    }

    /// For a query of one column.
    pub async fn fetch_column<T: Column>(self, connection: &mut AnyConnection) -> sqlx::Result<Vec<T>> {
        self.query().fetch_all(connection).await?.iter().map(|row| row.try_get(0)).collect()
    }

    /// For a query of one column and one row.
    pub async fn fetch_value<T: Column>(self, connection: &mut AnyConnection) -> sqlx::Result<T> {
        self.fetch_column(connection).await?.pop().ok_or(sqlx::Error::RowNotFound)
    }

    pub fn query(self) -> Query<'static, Any, AnyArguments> {
        self.args.into_iter().fold(sqlx::query(self.sql), |query, arg| match arg {
            Arg::Integer(value) => query.bind(value),
            Arg::Text(value) => query.bind(value),
            Arg::Bytes(value) => query.bind(value),
        })
    }
}

/// A type that one column can be read as.
pub trait Column: for<'r> sqlx::Decode<'r, Any> + sqlx::Type<Any> {}

impl<T: for<'r> sqlx::Decode<'r, Any> + sqlx::Type<Any>> Column for T {}

/// The names of a row's fields.
pub fn columns_of<T: DeserializeOwned>() -> &'static [&'static str] {
    serde_aux::serde_introspection::serde_introspect::<T>()
}

pub fn is_postgres(connection: &AnyConnection) -> bool {
    connection.backend_name() == "PostgreSQL"
}

macro_rules! arg_from {
    ($($value:ident: $source:ty => $arg:expr,)*) => {$(
        impl From<$source> for Arg {
            fn from($value: $source) -> Self {
                $arg
            }
        }
    )*};
}

arg_from! {
    value: i64 => Self::Integer(Some(value)),
    value: Option<i64> => Self::Integer(value),
    value: bool => Self::Integer(Some(value.into())),
    value: String => Self::Text(Some(value)),
    value: Option<String> => Self::Text(value),
    value: &str => Self::Text(Some(value.into())),
    value: &String => Self::Text(Some(value.clone())),
    value: Option<&str> => Self::Text(value.map(Into::into)),
    value: Vec<u8> => Self::Bytes(value),
}

impl From<Actor> for Arg {
    fn from(actor: Actor) -> Self {
        actor.to_string().into()
    }
}

macro_rules! arg_from_ids {
    ($($id:ident),*) => {$(
        arg_from! {
            id: policy::$id => Self::Integer(Some(id.raw())),
            id: Option<policy::$id> => Self::Integer(id.map(Id::raw)),
        }
    )*};
}

arg_from_ids! {
    AppId, BackendId, CommentId, CredentialId, GroupId, OrderId, OwnerId, PersonId, ProjectId, RoleId, SessionId,
    SubjectId
}
