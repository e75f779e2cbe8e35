//! A background task as a stream.

use anyhow::Result;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

/// The items that a task sends. Dropping the stream ends the task.
pub fn produced<T, F>(
    task: impl FnOnce(mpsc::UnboundedSender<Result<T>>) -> F,
) -> BoxStream<'static, Result<T>>
where
    T: Send + 'static,
    F: Future<Output = Result<()>> + Send + 'static,
{
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let work = task(sender.clone());
    let handle = AbortOnDropHandle::new(tokio::spawn(async move {
        if let Err(error) = work.await {
            sender.send(Err(error)).ok();
        }
    }));
    stream::poll_fn(move |context| {
        let _running_while_polled = &handle;
        receiver.poll_recv(context)
    })
    .boxed()
}
