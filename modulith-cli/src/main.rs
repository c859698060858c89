//! The `modulith` command.

#[tokio::main]
async fn main() -> std::process::ExitCode {
    modulith_cli::run().await
}
