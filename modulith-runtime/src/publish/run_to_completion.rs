use futures_util::future::BoxFuture;

/// Runs `step`, and goes on with it in a task of its own if the caller is cancelled. A driver that
/// is stopped half-way through BEGIN or COMMIT can hand its connection back inside a transaction.
pub(super) async fn run_to_completion<T: Send + 'static>(
    step: impl Future<Output = T> + Send + 'static,
) -> T {
    let mut unfinished = Unfinished(None);
    let output = unfinished.0.insert(Box::pin(step)).await;
    unfinished.0 = None;
    output
}

struct Unfinished<T: Send + 'static>(Option<BoxFuture<'static, T>>);

impl<T: Send + 'static> Drop for Unfinished<T> {
    fn drop(&mut self) {
        if let Some(step) = self.0.take().filter(|_| !std::thread::panicking())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(step);
        }
    }
}
