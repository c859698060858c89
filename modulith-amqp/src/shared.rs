//! A connection that all sends share.

use std::sync::Arc;
use std::time::Duration;

use modulith_runtime::BoxError;
use tokio::sync::Mutex;

/// How long a broker may take to answer.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) async fn in_time<T>(
    call: impl Future<Output = Result<T, BoxError>>,
) -> Result<T, BoxError> {
    let silent = |_| format!("the broker did not answer within {PATIENCE:?}");
    tokio::time::timeout(PATIENCE, call).await.map_err(silent)?
}

/// It is opened when it is needed, and given up after any doubt.
pub(crate) struct Shared<T>(Mutex<Option<Arc<T>>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Shared<T> {
    pub async fn get(
        &self,
        is_open: impl Fn(&T) -> bool,
        open: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<Arc<T>, BoxError> {
        in_time(async {
            let mut current = self.0.lock().await;
            match current.clone().filter(|it| is_open(it)) {
                Some(connection) => Ok(connection),
                None => Ok(current.insert(Arc::new(open.await?)).clone()),
            }
        })
        .await
    }

    /// The next send opens another. This one closes once nobody uses it.
    pub async fn give_up(&self, connection: &Arc<T>) {
        self.0.lock().await.take_if(|current| Arc::ptr_eq(current, connection));
    }
}
