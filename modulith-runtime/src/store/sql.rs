//! Makes the SQL stores' drivers into a [`Database`]. Only the crate that defines the trait may.

use modulith_sql::{Backend, SqlStore};

use super::{Database, Pool};
use crate::{Config, Result};

macro_rules! on_sqlx {
    ($($feature:literal: $database:ty,)*) => {$(
        #[cfg(feature = $feature)]
        impl Pool for sqlx::Pool<$database> {
            type Database = $database;
        }

        #[cfg(feature = $feature)]
        impl Database for $database {
            const NAME: &'static str = <Self as sqlx::Database>::NAME;

            type Pool = sqlx::Pool<Self>;
            type Connection = <Self as sqlx::Database>::Connection;
            type Transaction<'c> = sqlx::Transaction<'c, Self>;
            type Store = SqlStore<<Self as Backend>::Dialect>;

            fn connection<'t>(transaction: &'t mut Self::Transaction<'_>) -> &'t mut <Self as Database>::Connection {
                transaction
            }

            fn store(pool: Self::Pool, config: &Config) -> Result<Self::Store> {
                Self::open(pool, config)
            }
        }
    )*};
}

on_sqlx! {
    "sqlite": sqlx::Sqlite,
    "postgres": sqlx::Postgres,
    "mysql": sqlx::MySql,
}

#[cfg(feature = "sea-orm")]
mod on_sea_orm {
    use modulith_sql::sea_orm::{OrmBackend, SeaOrm};
    use sea_orm::DatabaseTransaction;

    use super::*;
    use crate::store::Store;

    impl<DB: OrmBackend> Pool for SeaOrm<DB>
    where
        SqlStore<DB::Dialect>: Store,
    {
        type Database = Self;
    }

    impl<DB: OrmBackend> Database for SeaOrm<DB>
    where
        SqlStore<DB::Dialect>: Store,
    {
        const NAME: &'static str = "SeaORM";

        type Pool = Self;
        type Connection = DatabaseTransaction;
        type Transaction<'c> = DatabaseTransaction;
        type Store = SqlStore<DB::Dialect>;

        fn connection<'t>(
            transaction: &'t mut Self::Transaction<'_>,
        ) -> &'t mut DatabaseTransaction {
            transaction
        }

        fn store(orm: Self, config: &Config) -> Result<Self::Store> {
            modulith_sql::sea_orm::open(orm, config)
        }
    }
}
