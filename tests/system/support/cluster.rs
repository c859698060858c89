use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use sqlx::{Connection, Executor, PgConnection};
use tempfile::TempDir;

/// A PostgreSQL server of a test's own, which it may crash.
pub struct Cluster {
    folder: TempDir,
    port: u16,
}

impl Cluster {
    pub fn new() -> Self {
        let cluster = Self::empty();
        cluster.start();
        cluster
    }

    /// A standby that has all commits so far, and gets no later one.
    pub fn standby(&self) -> Self {
        let standby = Self::empty();
        assert!(standby.script("copy", self.port), "PostgreSQL was not copied");
        standby.start();
        standby
    }

    /// Crashes, and has `standby` take over at the same address. What that lacks is lost.
    pub async fn fail_over(&mut self, mut standby: Self) {
        tokio::task::block_in_place(|| {
            self.crash();
            standby.crash();
            std::mem::swap(&mut self.folder, &mut standby.folder);
            self.start();
        });
        let mut admin = PgConnection::connect(&self.url()).await.unwrap();
        admin.execute("SELECT pg_promote()").await.unwrap();
    }

    fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
        // Below the ports of outgoing connections, which could take it while the server is down.
        let is_free = |port: &u16| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = std::iter::repeat_with(|| fastrand::u16(10_000..30_000)).find(is_free).unwrap();
        Self { folder, port }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@{}/postgres", self.address())
    }

    pub fn start(&self) {
        assert!(self.script("start", self.port), "PostgreSQL did not start");
    }

    pub fn crash(&self) {
        assert!(self.script("stop", self.port), "PostgreSQL did not stop");
    }

    fn script(&self, action: &str, port: u16) -> bool {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/postgres"));
        script.arg(action).arg(self.folder.path().join("data")).arg(port.to_string());
        script.status().unwrap().success()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.script("stop", self.port);
    }
}
