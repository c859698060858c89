//! What every store does before it leaves format 1.

use std::time::{Duration, Instant};

use crate::{Error, Result};

const LOOK: Duration = Duration::from_millis(250);

/// Waits until `running`, which names the live instances of format 1, gives none. One that was killed
/// counts as alive for its lease, so only after `lease` is the upgrade refused.
pub async fn wait_for_old_instances<F: Future<Output = Result<Vec<String>>>>(
    lease: Duration,
    running: impl Fn() -> F,
) -> Result<()> {
    let start = Instant::now();
    loop {
        let names = running().await?;
        if names.is_empty() {
            return Ok(());
        } else if start.elapsed() > lease {
            return Err(Error::Schema(format!(
                "modulith's tables need an upgrade, after which modulith 0.1 cannot use them, and \
                 that still runs in {}; stop all of those instances, and then start this one",
                names.join(", ")
            )));
        }
        tokio::time::sleep(LOOK).await;
    }
}
