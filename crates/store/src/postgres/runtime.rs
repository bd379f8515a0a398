//! One thread drives every connection. Callers stay synchronous, whether or not they are
//! within another runtime.

use std::{
    future,
    pin::pin,
    sync::{Arc, LazyLock},
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use tokio::{
    runtime::{Builder, Handle},
    task::{self, AbortHandle, JoinHandle},
};

static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the operating system gives an event queue");
    let handle = runtime.handle().clone();
    thread::spawn(move || runtime.block_on(future::pending::<()>()));
    handle
});

pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    RUNTIME.spawn(work)
}

/// Work that ends when this is dropped.
pub struct Task(AbortHandle);

impl Task {
    pub fn start<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Blocks this thread for the answer, but no longer than `patience`.
pub fn wait<T>(patience: Duration, answer: impl Future<Output = T>) -> Option<T> {
    // A caller's own runtime would otherwise make it yield, and never come back to it.
    let mut answer = pin!(task::unconstrained(answer));
    let (waker, start) = (Waker::from(Arc::new(Unpark(thread::current()))), Instant::now());
    loop {
        match answer.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(answer) => return Some(answer),
            Poll::Pending => thread::park_timeout(patience.checked_sub(start.elapsed())?),
        }
    }
}
