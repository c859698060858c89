//! Prints events a second, the median of three runs, for each adapter and for its bare driver or
//! client. `scripts/bench adapters` starts the servers and runs it.

mod stores;
mod transports;

use anyhow::Result;

const RUNS: usize = 3;
const KEYS: u64 = 1000;

/// Makes an event 256 bytes long.
fn padding() -> String {
    "x".repeat(220)
}

fn url(variable: &str) -> Result<String> {
    std::env::var(variable)
        .map_err(|_| anyhow::anyhow!("run `scripts/bench adapters`, which sets {variable}"))
}

async fn compare(
    name: &str,
    ours: impl AsyncFn() -> Result<f64>,
    bare: impl AsyncFn() -> Result<f64>,
) -> Result<()> {
    if std::env::args().nth(1).is_some_and(|only| !name.contains(&only)) {
        return Ok(());
    }
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        rates[0].push(ours().await?);
        rates[1].push(bare().await?);
    }
    let [ours, bare] =
        rates.map(|mut rates| *rates.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
    println!("{name:<24}{ours:>9.0}, bare {bare:>9.0}, ratio {:.2}", ours / bare);
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    stores::compare_all().await?;
    transports::compare_all().await
}
