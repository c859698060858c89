/// Any error that can cross threads.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A result whose error is [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in a call to modulith.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The registrations or settings do not fit together. Each entry is one mistake and its fix.
    #[error("modulith cannot start:\n- {}", .0.join("\n- "))]
    Wiring(Vec<String>),

    /// Settings could not be read. Each entry is one mistake and its fix.
    #[error("modulith's settings are refused:\n- {}", .0.join("\n- "))]
    Config(Vec<String>),

    /// The database's tables are missing, or belong to another version.
    #[error("{0}")]
    Schema(String),

    /// The contracts differ from their snapshot in a way that can break consumers.
    #[error(
        "the contracts fail their check:\n- {}\nkeep what consumers rely on and add a new version \
         beside it; for a break that is agreed on, delete its entries from the snapshot",
        .0.join("\n- ")
    )]
    Contracts(Vec<String>),

    /// An event or an argument was refused. Nothing was written, and a transaction stays usable.
    #[error("{0}")]
    Refused(Rejection),

    /// The database ended the transaction before `commit`, so its events were not stored.
    #[error(
        "the database had already ended this transaction, so its events were not stored; \
         return the error of a failed statement instead of going on, and end the transaction \
         only with `commit` or `rollback`"
    )]
    TransactionEnded,

    /// The application was shut down.
    #[error("this modulith was shut down; start a new one to deliver events")]
    Stopped,

    /// The database or its driver failed.
    #[error(transparent)]
    Database(BoxError),
}

impl Error {
    /// For an adapter: an [`Error::Refused`] whose message names the cause and the fix.
    pub fn refused(kind: RejectionKind, message: impl Into<String>) -> Self {
        Self::Refused(Rejection { kind, message: message.into() })
    }
}

/// Why something was refused. It dereferences to the message.
///
/// ```
/// # use modulith_core::{Error, RejectionKind, Status};
/// let Err(Error::Refused(why)) = "lost".parse::<Status>() else { unreachable!() };
/// assert_eq!(why.kind(), RejectionKind::Argument);
/// assert!(why.contains("there is no status"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Rejection {
    kind: RejectionKind,
    message: String,
}

impl Rejection {
    /// The cause, for a program to match.
    pub fn kind(&self) -> RejectionKind {
        self.kind
    }
}

impl std::ops::Deref for Rejection {
    type Target = str;

    fn deref(&self) -> &str {
        &self.message
    }
}

/// The causes of a [`Rejection`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RejectionKind {
    /// An event is past the limits, or cannot be stored, sent or read back.
    Event,
    /// An entry of metadata is past the limits, or has a reserved name.
    Metadata,
    /// An argument makes no sense, or is out of range.
    Argument,
    /// No instance has ever had a listener with that id.
    UnknownListener,
    /// The listener is still running somewhere, or is being rebuilt.
    ListenerInUse,
    /// More rows match than `Filter::at_most` allows.
    TooManyRows,
    /// A rebuild would lack events that were purged.
    HistoryPurged,
    /// This database, or this kind of listener, cannot do that.
    Unsupported,
}

#[cfg(feature = "sqlx")]
impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.into())
    }
}

/// Lets `?` work in a function that returns `sqlx::Result`. A driver error comes back unchanged.
#[cfg(feature = "sqlx")]
impl From<Error> for sqlx::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Database(error) => error.downcast().map_or_else(Self::Encode, |error| *error),
            other => Self::Encode(other.into()),
        }
    }
}

#[cfg(feature = "sea-orm")]
mod on_sea_orm {
    use std::sync::Arc;

    use sea_orm::{DbErr, RuntimeErr};

    use super::Error;

    /// The server's error comes out as sqlx's, by which the dialects know it.
    impl From<DbErr> for Error {
        fn from(error: DbErr) -> Self {
            match error {
                DbErr::Exec(RuntimeErr::SqlxError(inner))
                | DbErr::Query(RuntimeErr::SqlxError(inner)) => Arc::try_unwrap(inner)
                    .map_or_else(|shared| Self::Database(shared.into()), Self::from),
                other => Self::Database(other.into()),
            }
        }
    }

    /// Lets `?` work in a function that returns SeaORM's errors.
    impl From<Error> for DbErr {
        fn from(error: Error) -> Self {
            Self::Exec(RuntimeErr::SqlxError(Arc::new(error.into())))
        }
    }
}
