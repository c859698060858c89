use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use modulith::admin::{self, Access};
use modulith::operations::Operations;
use serde_json::json;
use tokio::net::TcpListener;
use uuid::Uuid;

use crate::Verdict;
use crate::output::Output;

/// Only on loopback, since it has no TLS. Even there it needs a token: other users of the machine,
/// and any page in a browser, can reach the port.
pub async fn serve(operations: Operations, port: u16, out: &Output) -> Result<Verdict> {
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    let (url, token) =
        (format!("http://{}/", socket.local_addr()?), Uuid::new_v4().simple().to_string());
    let router = admin::router(operations, Access::token(&token)?);
    out.result(json!({ "url": url, "token": token }), || {
        format!("The dashboard is at {url}#token={token}")
    })?;
    axum::serve(socket, router).await?;
    Ok(Verdict::Fine)
}
