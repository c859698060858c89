//! modulith's rows as a script, and a database from a script.

use futures_util::TryStreamExt;
use modulith::mongodb::Mongo;
use modulith::mongodb::driver::bson::{Bson, Document, doc};
use sqlx::{AssertSqlSafe, Executor, MySql, Postgres, Row, Sqlite};

use crate::tables::PostgresOrm;

/// All but `modulith_version`, whose rows the migrations write.
const TABLES: [&str; 9] = [
    "modulith_event",
    "modulith_delivery",
    "modulith_completion",
    "modulith_completion_batch", // only on PostgreSQL
    "modulith_state",
    "modulith_inbox",
    "modulith_listener",
    "modulith_sample",
    "modulith_instance",
];

pub trait Dump: modulith::Database {
    const FILE: &str;

    /// To be run after the script of the migrations.
    async fn dump_rows(pool: &Self::Pool) -> String;

    async fn load(pool: &Self::Pool, script: &str);
}

macro_rules! as_sql {
    ($($database:ident: $file:literal, $columns:literal, $quote:literal, $overriding:literal, $end:literal;)*) => {$(
        impl Dump for $database {
            const FILE: &str = $file;

            async fn dump_rows(pool: &Self::Pool) -> String {
                let texts = async |sql: String| {
                    let rows = pool.fetch_all(AssertSqlSafe(sql)).await.unwrap();
                    Vec::from_iter(rows.iter().map(|row| {
                        Vec::from_iter((0..row.len()).map(|at| row.get_unchecked::<String, _>(at))).join(", ")
                    }))
                };
                let mut script = String::from("DELETE FROM modulith_state;\n");
                for table in TABLES {
                    let columns = texts(format!($columns, table)).await;
                    if columns.is_empty() {
                        continue;
                    }
                    let quoted = Vec::from_iter(columns.iter().map(|it| format!($quote, it))).join(", ");
                    for values in texts(format!("SELECT {quoted} FROM {table}")).await {
                        script += &format!("INSERT INTO {table} ({}){} VALUES ({values});\n", columns.join(", "), $overriding);
                    }
                }
                script + $end
            }

            async fn load(pool: &Self::Pool, script: &str) {
                pool.execute(AssertSqlSafe(script)).await.unwrap();
            }
        }
    )*};
}

as_sql! {
    Sqlite: "sqlite.sql", "SELECT name FROM pragma_table_info('{}')", "quote({})", "", "";
    Postgres: "postgres.sql",
        "SELECT column_name FROM information_schema.columns WHERE table_name = '{}' ORDER BY ordinal_position",
        "quote_nullable({})", " OVERRIDING SYSTEM VALUE",
        "SELECT setval('modulith_event_id_seq', max(id)) FROM modulith_event;\n\
         SELECT setval('modulith_delivery_id_seq', max(id)) FROM event_publication;\n";
    MySql: "mysql.sql",
        "SELECT column_name FROM information_schema.columns WHERE table_schema = database() \
         AND table_name = '{}' AND extra NOT LIKE '%STORED%' ORDER BY ordinal_position",
        "quote({})", "", "";
}

impl Dump for PostgresOrm {
    const FILE: &str = Postgres::FILE;

    async fn dump_rows(pool: &Self) -> String {
        Postgres::dump_rows(pool.get_postgres_connection_pool()).await
    }

    async fn load(pool: &Self, script: &str) {
        Postgres::load(pool.get_postgres_connection_pool(), script).await;
    }
}

impl Dump for Mongo {
    const FILE: &str = "mongodb.js";

    async fn dump_rows(pool: &Self) -> String {
        let clear = doc! { "delete": "modulith_state", "deletes": [{ "q": {}, "limit": 0 }] };
        let mut script = format!("db.runCommand({});\n", Bson::from(clear).into_relaxed_extjson());
        for name in TABLES.into_iter().chain(["modulith_member", "modulith_sequence"]) {
            let mut documents = pool.collection::<Document>(name).find(doc! {}).await.unwrap();
            while let Some(document) = documents.try_next().await.unwrap() {
                let insert = Bson::from(doc! { "insert": name, "documents": [document] });
                script += &format!("db.runCommand({});\n", insert.into_canonical_extjson());
            }
        }
        script
    }

    async fn load(pool: &Self, script: &str) {
        for line in script.lines() {
            let json = line.strip_prefix("db.runCommand(").unwrap().strip_suffix(");").unwrap();
            let answer = pool.run_command(serde_json::from_str::<Document>(json).unwrap()).await;
            assert!(!answer.unwrap().contains_key("writeErrors"), "{line}");
        }
    }
}
