mod address;
mod deferred;
mod tls;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::error::Error as _;
use std::fmt;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::future::{join, join_all};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Statement};

use self::address::ServerAddress;
use self::deferred::Deferred;
use crate::database::Engine;
use crate::row::Cells;
use crate::{Cause, Error, Result, Row, Value, dialect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
/// `join_all` polls up to 30 futures in order, which is the order in which the driver sends them.
const MAX_DEFERRED: usize = 24;

/// A connection that is made again after it was lost, but never inside a transaction.
pub(crate) struct Postgres {
    address: ServerAddress,
    connection: RefCell<Connection>,
    in_transaction: Cell<bool>,
}

struct Connection {
    client: Client,
    statements: HashMap<String, Statement>,
    deferred: RefCell<Vec<Deferred>>,
    /// Runs on the caller's thread, and only while it waits for an answer.
    runtime: Option<Runtime>,
}

impl Postgres {
    pub(crate) fn connect(url: &str) -> Result<Self> {
        let mut address = ServerAddress::parse(url)?;
        address
            .config
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_user_timeout(SILENCE_TIMEOUT)
            .keepalives_idle(SILENCE_TIMEOUT);
        Ok(Self { connection: Connection::open(&address)?.into(), address, in_transaction: Cell::new(false) })
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.borrow_mut();
        if connection.client.is_closed() && !self.in_transaction.get() {
            *connection = Connection::open(&self.address)?;
        }
        work(&mut connection)
    }

    fn rows(&self, sql: &str, arguments: &[Value<'_>]) -> Result<Vec<tokio_postgres::Row>> {
        self.with_connection(|connection| {
            let statement = connection.prepared(sql)?;
            connection.wait(connection.client.query(&statement, &borrowed(arguments)))
        })
    }
}

impl Connection {
    fn open(address: &ServerAddress) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(|error| Error::Other(error.into()))?;
        let config = &address.config;
        let tls = tls::connector(address)?;
        // The driver's own timeout ends once the socket is open, and a proxy may accept and then say nothing.
        let connected = runtime.block_on(async { tokio::time::timeout(SILENCE_TIMEOUT, config.connect(tls)).await });
        let connected = connected.map_err(|_| Error::Unavailable("it did not answer in time".into()))?;
        let (client, driver) = connected.map_err(with_tls_advice)?;
        runtime.spawn(driver);
        Ok(Self { client, statements: HashMap::new(), deferred: RefCell::default(), runtime: Some(runtime) })
    }

    /// The deferred statements are sent first, without a pause. The error is that of the first to fail.
    fn wait<T>(&self, answer: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let deferred = self.deferred.take();
        let earlier = join_all(deferred.iter().map(|statement| statement.execute(&self.client)));
        let runtime = self.runtime.as_ref().expect("it is taken only by `drop`");
        let (earlier, answer) = runtime.block_on(join(earlier, answer));
        earlier.into_iter().collect::<Result<(), _>>()?;
        Ok(answer?)
    }

    fn prepared(&mut self, sql: &str) -> Result<Statement> {
        if !self.statements.contains_key(sql) {
            let statement = self.wait(self.client.prepare(&dialect::statement(sql)))?;
            self.statements.insert(sql.to_owned(), statement);
        }
        Ok(self.statements[sql].clone())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Dropping a runtime panics in async code, where a server is likely to let go of this.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Engine for Postgres {
    fn script(&self, sql: &str) -> Result<()> {
        self.with_connection(|connection| connection.wait(connection.client.batch_execute(sql)))
    }

    fn run(&self, sql: &str, arguments: &[Value<'_>]) -> Result<u64> {
        self.with_connection(|connection| {
            let statement = connection.prepared(sql)?;
            connection.wait(connection.client.execute(&statement, &borrowed(arguments)))
        })
    }

    fn defer(&self, sql: &str, arguments: &[Value<'_>]) -> Result<()> {
        if !self.in_transaction.get() || self.connection.borrow().deferred.borrow().len() == MAX_DEFERRED {
            return self.run(sql, arguments).map(drop);
        }
        self.with_connection(|connection| {
            let statement = connection.prepared(sql)?;
            connection.deferred.get_mut().push(Deferred::new(statement, arguments));
            Ok(())
        })
    }

    fn insert(&self, sql: &str, arguments: &[Value<'_>]) -> Result<i64> {
        let rows = self.rows(&format!("{sql} RETURNING id"), arguments)?;
        Row(rows.first().ok_or_else(|| Error::Other("no row was inserted".into()))?).get(0)
    }

    fn query(&self, sql: &str, arguments: &[Value<'_>], each: &mut dyn FnMut(&Row<'_>) -> Result<bool>) -> Result<()> {
        for row in &self.rows(sql, arguments)? {
            if !each(&Row(row))? {
                break;
            }
        }
        Ok(())
    }

    fn begin(&self, lock: Option<i64>) -> Result<()> {
        // Once the lock is had, each statement sees all that its last holder wrote.
        // The level is named because a server can be given another default.
        let level = if lock.is_some() { "READ COMMITTED" } else { "REPEATABLE READ" };
        self.script(&format!("BEGIN ISOLATION LEVEL {level}"))?;
        self.in_transaction.set(true);
        if let Some(lock) = lock {
            self.run("SELECT pg_advisory_xact_lock(?)", &[Value::Integer(lock)])?;
        }
        Ok(())
    }

    fn end(&self, sql: &str) -> Result<()> {
        if sql == "COMMIT" {
            // The server never hears of a statement that the driver could not encode, and would commit without it.
            self.connection.borrow().wait(async { Ok(()) })?;
        } else {
            self.connection.borrow().deferred.take();
        }
        // A transaction in which a statement failed answers COMMIT by rolling back, and with no error.
        let outcome = self.script(if sql == "COMMIT" { "SELECT; COMMIT" } else { sql });
        self.in_transaction.set(outcome.is_err() && sql == "COMMIT");
        outcome
    }

    fn in_transaction(&self) -> bool {
        self.in_transaction.get()
    }
}

fn borrowed<'a>(arguments: &'a [Value<'_>]) -> Vec<&'a (dyn ToSql + Sync)> {
    arguments.iter().map(|argument| argument as _).collect()
}

impl ToSql for Value<'_> {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Result<IsNull, Cause> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) if *wanted == Type::BOOL => (*number != 0).to_sql(wanted, out),
            Self::Integer(number) if *wanted == Type::INT4 => i32::try_from(*number)?.to_sql(wanted, out),
            Self::Integer(number) => number.to_sql_checked(wanted, out),
            Self::Real(number) => number.to_sql_checked(wanted, out),
            // PostgreSQL's text cannot hold a NUL. Evidence is bytes, and keeps it.
            Self::Text(text) => text.replace('\0', "\u{fffd}").to_sql_checked(wanted, out),
            Self::Blob(bytes) => bytes.to_sql_checked(wanted, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Cause> {
        Ok(match *kind {
            Type::BOOL => Self::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::FLOAT8 => Self::Real(f64::from_sql(kind, raw)?),
            Type::TEXT => Self::Text(str::from_utf8(raw)?.into()),
            Type::BYTEA => Self::Blob(raw),
            _ => return Err(format!("a column has the type {kind}, which SQLite lacks").into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Cause> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl Cells for tokio_postgres::Row {
    fn width(&self) -> usize {
        self.len()
    }

    fn cell(&self, column: usize) -> Result<Value<'_>> {
        Ok(self.try_get(column)?)
    }
}

/// Adds advice to a failure to connect that is about TLS.
fn with_tls_advice(error: tokio_postgres::Error) -> Error {
    let handshake = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref());
    let is_untrusted =
        matches!(handshake.and_then(|cause| cause.downcast_ref()), Some(rustls::Error::InvalidCertificate(_)));
    // The driver reports this case as a bare string, with no type or code.
    let lacks_tls = error.source().is_some_and(|cause| cause.to_string() == "server does not support TLS");
    let advice = if lacks_tls {
        "turn TLS on there, or put `sslmode=disable` in the URL to send everything in plain text"
    } else if is_untrusted {
        "use a host name that the certificate holds, and give its issuer with `sslrootcert=FILE` in the URL"
    } else {
        return error.into();
    };
    Error::Unavailable(Box::new(DriverError { error, advice: Some(advice) }))
}

/// The driver's error, with a message that includes its cause. The driver's own says only "db error".
#[derive(Debug, thiserror::Error)]
struct DriverError {
    #[source]
    error: tokio_postgres::Error,
    advice: Option<&'static str>,
}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.error)?;
        if let Some(cause) = self.error.source() {
            write!(f, ": {cause}")?;
        }
        if let Some(advice) = self.advice {
            write!(f, "; {advice}")?;
        }
        Ok(())
    }
}

fn as_cause(error: tokio_postgres::Error) -> Cause {
    Box::new(DriverError { error, advice: None })
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_cut_off = error.is_closed() || error.source().is_some_and(|cause| cause.is::<std::io::Error>());
        let state = error.code().cloned();
        let cause = as_cause(error);
        // The classes of PostgreSQL's error codes: connection, rollback, resources, shutdown; internal.
        match state.as_ref().and_then(|state| state.code().get(..2)) {
            Some("08" | "40" | "53" | "57") => Self::Unavailable(cause),
            // XX000 is any unexpected error. Only the rest of its class tells of corruption.
            Some("XX") if state != Some(SqlState::INTERNAL_ERROR) => Self::Damaged(cause),
            None if is_cut_off => Self::Unavailable(cause),
            _ => Self::Other(cause),
        }
    }
}
