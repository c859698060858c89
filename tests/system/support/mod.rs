//! What tests stand on: databases, scripted handlers, processes, and faults on the wire.

pub mod browser;
pub mod cluster;
pub mod command;
pub mod database;
pub mod dump;
pub mod emulator;
pub mod logs;
pub mod node;
pub mod probe;
pub mod proxy;
pub mod service;

use std::time::Duration;

/// Generous, since it only matters when a test fails.
pub const DEADLINE: Duration = Duration::from_secs(90);

/// The URL that `scripts/test` has put in `variable`.
pub fn server_url(variable: &str) -> String {
    let url = std::env::var(variable)
        .unwrap_or_else(|_| panic!("run scripts/test, which sets {variable}"));
    assert!(
        url.contains("127.0.0.1:"),
        "these tests run only on servers of their own; use scripts/test"
    );
    url
}

/// The statement that an error says to run.
pub fn fix_in(refusal: &modulith::Error) -> String {
    let message = refusal.to_string();
    let fix = message.split("run `").nth(1).and_then(|rest| rest.split('`').next());
    fix.unwrap_or_else(|| panic!("no fix in: {message}")).into()
}

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub async fn in_time<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, future)
        .await
        .unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Waits for a state that sends no signal, such as one in the database.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let began = std::time::Instant::now();
    in_time(what, async {
        while !holds().await {
            // Ever rarer, since a look may cost as much as the work that it waits for.
            tokio::time::sleep((began.elapsed() / 10).clamp(ms(10), ms(250))).await;
        }
    })
    .await;
}

/// Holds handlers until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(tokio::sync::watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub fn is_open(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn pass(&self) {
        self.0.subscribe().wait_for(|open| *open).await.unwrap();
    }
}

/// Without the system's certificates, which take long to load.
pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// Serves a router, which is made knowing its URL, on loopback until the test ends. Returns the URL.
pub async fn serve(router: impl FnOnce(&str) -> axum::Router) -> String {
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    tokio::spawn(axum::serve(socket, router(&url)).into_future());
    url
}
