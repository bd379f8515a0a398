//! Passes a room's notifications on to this process's listeners.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use super::{
    fault::Fault,
    runtime::Task,
    server::{RECONNECT, Server},
};
use crate::Listener;

type Waker = Box<dyn Fn() + Send + Sync>;
type Wakers = Arc<Mutex<Vec<Weak<Waker>>>>;

pub struct Watch {
    wakers: Wakers,
    _task: Task,
}

pub struct Subscription {
    ear: Box<dyn Listener>,
    _waker: Arc<Waker>,
    _watch: Arc<Watch>,
}

impl Watch {
    pub fn start(server: Arc<Server>, channel: &str) -> Arc<Self> {
        let (wakers, listen) = (Wakers::default(), format!("LISTEN {channel}"));
        let theirs = wakers.clone();
        let _task = Task::start(async move {
            loop {
                let _ = relay(&server, &listen, &theirs).await;
                tokio::time::sleep(RECONNECT).await;
            }
        });
        Arc::new(Self { wakers, _task })
    }

    pub fn subscribe(self: Arc<Self>, ear: Box<dyn Listener>) -> Subscription {
        let _waker = Arc::new(ear.waker());
        self.wakers.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&_waker));
        Subscription { ear, _waker, _watch: self }
    }
}

async fn relay(server: &Server, listen: &str, wakers: &Wakers) -> Result<(), Fault> {
    let mut connection = server.connect_to_stay().await?;
    connection.client.batch_execute(listen).await?;
    // Whatever happened while nobody listened is found by looking now.
    connection.news.mark_changed();
    while connection.news.changed().await.is_ok() {
        let mut wakers = wakers.lock().unwrap_or_else(PoisonError::into_inner);
        wakers.retain(|waker| waker.upgrade().map(|wake| wake()).is_some());
    }
    Ok(())
}

impl Listener for Subscription {
    fn wait(&self, timeout: Option<Duration>) {
        self.ear.wait(timeout);
    }

    fn waker(&self) -> Waker {
        self.ear.waker()
    }
}
