//! Opens a room, and runs the transactions that read it and write to it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use amr_base::{Error, Lock, Result};
use amr_config::Settings;
use amr_secretary::{Actor, Command, Receipt, State, decide};
use amr_sessions::Attendance;
use amr_store::{Commit, Line, Listener, SqliteStore, Store};
use jiff::Timestamp;

use crate::{
    Project, SettingsFile,
    log::{
        View,
        archive::IMPORTED,
        idempotency::{self, Request, UnconfirmedWrite},
        integrity,
        ledger::Ledger,
        reindex,
        request_keys::RequestKey,
    },
    project::{fleet::Fleet, settings::SettingsLoader},
};

/// How often to retry during an outage. Waiters are woken when the database comes back, so this
/// matters only if that signal is lost.
const OUTAGE_RETRY: Duration = Duration::from_secs(2);

type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// One handle on a room. Its operations are in [`api`](crate::api), grouped by job.
pub struct Room {
    project: Project,
    folder: PathBuf,
    /// Only the jobs that handle the log as a whole use it directly.
    pub(crate) store: Box<dyn Store>,
    ledger: Ledger,
    pub(crate) attendance: Attendance,
    /// Whether this handle has written since the files that mirror the log were last updated.
    pub(crate) has_written: bool,
    fleet: Option<Fleet>,
    /// The current request's write, kept until the request has been answered.
    pending_write: Option<UnconfirmedWrite>,
    /// The current request's key, if its caller gave one.
    request_key: Option<RequestKey>,
    pub(crate) settings_loader: SettingsLoader,
    clock: Clock,
    /// Keeps the project from being switched to another room while this handle is open.
    _switch_lock: Option<Lock>,
}

impl Room {
    /// Opens the project's room, creating it if there is none.
    pub fn create(project: &Project) -> Result<Self> {
        // The lock is taken first, because the project may be switched to another room while we
        // wait for it.
        let _switch_lock = project.keep_in_place();
        Self::at(project, project.ensure()?)
    }

    /// Opens the project's room, if it has one.
    pub fn open(project: &Project) -> Result<Option<Self>> {
        let _switch_lock = project.keep_in_place();
        project.existing()?.map(|folder| Self::at(project, folder)).transpose()
    }

    /// Opens the room in `folder`, even if the project has since been moved.
    pub fn at(project: &Project, folder: PathBuf) -> Result<Self> {
        let _switch_lock = project.keep_in_place();
        Ok(Self { _switch_lock, ..Self::unattached(project, folder)? })
    }

    /// Opens a room that does not belong to the project yet, as an import does.
    pub(crate) fn unattached(project: &Project, folder: PathBuf) -> Result<Self> {
        let fleet = Fleet::open(project, &folder)?;
        let (store, clock): (Box<dyn Store>, _) = match &fleet {
            Some(fleet) => (Box::new(fleet.store.clone()), fleet.store.database().clock().clone()),
            None => {
                integrity::require_database(&folder)?;
                (Box::new(SqliteStore::open(&folder)?), amr_base::Clock::default())
            }
        };
        Ok(Self {
            project: project.clone(),
            store,
            ledger: Ledger::empty(),
            attendance: Attendance::new(&folder, clock.clone()),
            settings_loader: SettingsLoader::new(project, &folder),
            has_written: false,
            fleet,
            pending_write: None,
            request_key: None,
            clock: Arc::new(move || clock.now()),
            folder,
            _switch_lock: None,
        })
    }

    /// Opens a second handle on the same room, for use on another thread.
    pub fn reopen(&self) -> Result<Self> {
        Ok(Self { clock: self.clock.clone(), ..Self::at(&self.project, self.folder.clone())? })
    }

    pub fn with_clock(self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    pub fn now(&self) -> Timestamp {
        to_the_millisecond((self.clock)())
    }

    pub fn has_written(&self) -> bool {
        self.has_written
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Where the room's data lives.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the room is in a database that other machines share.
    pub fn is_shared(&self) -> bool {
        self.fleet.is_some()
    }

    /// The settings in force.
    pub fn settings(&self) -> Settings {
        self.settings_loader.in_force()
    }

    /// The project's `amr.yaml` as it is written, if there is one.
    pub fn settings_file(&self) -> Result<Option<SettingsFile>> {
        self.settings_loader.file()
    }

    pub fn last_seq(&mut self) -> Result<u64> {
        self.read(|view| Ok(view.state.seq))
    }

    /// Gives the Director's current request a key. Another request with that key is answered as this
    /// one is, and writes nothing.
    pub fn set_request_key(&mut self, key: &str) {
        self.request_key = Some(RequestKey::new(&self.folder, key));
    }

    /// Finishes a request. Every front door passes its result through this.
    ///
    /// If the request's write succeeded but a later step met an outage, the write is remembered, so
    /// that a retry of the request does not repeat it.
    pub fn answer_with<T>(&mut self, result: Result<T>) -> Result<T> {
        self.request_key = None;
        match (result, self.pending_write.take()) {
            (Err(error), Some(write)) if error.is_outage() => Err(write.keep(&self.folder, error)),
            (result, _) => result,
        }
    }

    /// Runs `query`, and retries it for as long as the database is unreachable. `on_outage` is
    /// called at the first failure only.
    pub fn retry_outages<T>(
        &mut self,
        listener: &dyn Listener,
        on_outage: impl FnOnce(&Error),
        mut query: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut on_outage = Some(on_outage);
        loop {
            match query(self) {
                Err(outage) if outage.is_outage() => {
                    if let Some(on_outage) = on_outage.take() {
                        on_outage(&outage);
                    }
                    listener.wait(Some(OUTAGE_RETRY));
                }
                result => return result,
            }
        }
    }

    /// Whether seats that have no machine count as this machine's. An imported seat has none until
    /// a window takes it, and until then belongs to the machine that imported it.
    pub(crate) fn owns_unplaced_seats(&self) -> bool {
        !self.is_shared() || self.folder.join(IMPORTED).exists()
    }

    /// The state as of this handle's last transaction.
    pub(crate) fn state(&self) -> &State {
        &self.ledger.state
    }

    /// This machine's place in the fleet, if the room is shared.
    pub(crate) fn membership(&self) -> Option<&Fleet> {
        self.fleet.as_ref()
    }

    /// Wakes every listener. A write does this by itself, so call it only for changes outside the
    /// log.
    pub(crate) fn notify_listeners(&self) {
        self.store.notify_listeners();
    }

    /// Subscribes to changes. To miss none, call this before reading the room.
    pub fn listen(&self) -> Result<Box<dyn Listener>> {
        self.store.listen()
    }

    /// Runs a command that needs no look-up first.
    pub(crate) fn run(&mut self, by: &Actor, command: Command) -> Result<Receipt> {
        self.write(by, |_| Ok(command))
    }

    /// Builds a command with `prepare`, lets the secretary decide, and appends the events. All of
    /// that is one transaction, which is on disk before this returns.
    ///
    /// When `prepare` finds that there is nothing to do, it returns `Command::Tick`.
    pub(crate) fn write(
        &mut self,
        by: &Actor,
        prepare: impl FnOnce(&View<'_>) -> Result<Command>,
    ) -> Result<Receipt> {
        self.try_write(by, prepare)?
    }

    /// Like `write`, but the secretary's refusal is the inner error, so that the caller can tell it
    /// from a failure of the room.
    pub(crate) fn try_write(
        &mut self,
        by: &Actor,
        prepare: impl FnOnce(&View<'_>) -> Result<Command>,
    ) -> Result<Result<Receipt>> {
        let log = self.store.write()?;
        self.ledger.catch_up(&*log)?;
        let view = View::new(&self.ledger, &*log, &self.attendance, &self.fleet);
        let command = prepare(&view)?;
        let key = self.request_key.as_ref();
        let key = key
            .filter(|_| *by == Actor::Director && Request::of(view.state, by, &command).is_some());
        if let Some(key) = key
            && let Some(receipt) = key.earlier_receipt(&*log)?
        {
            return Ok(Ok(receipt));
        }
        // In a shared room, this may be the retry of a request whose answer was lost in an outage.
        let request = self.fleet.as_ref().and_then(|_| Request::of(view.state, by, &command));
        if let Some(request) = &request
            && let Some(earlier) = UnconfirmedWrite::resolve(&self.folder, request, &*log)?
        {
            return Ok(Ok(self.pending_write.insert(earlier).receipt()));
        }
        let decision = decide(view.state, by, command, to_the_millisecond((self.clock)()));
        if decision.records.is_empty() {
            return Ok(decision.result);
        }
        let next = self.ledger.append(&*log, &decision.records, decision.state)?;
        if let (Some(key), Ok(receipt)) = (key, &decision.result) {
            key.save(&next, receipt)?;
        }
        let write = request.zip(decision.result.as_ref().ok());
        let write = write.map(|(request, receipt)| UnconfirmedWrite::new(request, &next, receipt));
        match (log.commit()?, write) {
            (Commit::Done, write) => {
                self.ledger = next;
                self.has_written = true;
                self.pending_write = write.or(self.pending_write.take());
            }
            (Commit::Unknown(outage), Some(write)) => return Err(write.keep(&self.folder, outage)),
            // The secretary's own commands are safe to repeat, and their callers retry them.
            (Commit::Unknown(outage), None) if *by == Actor::Secretary => return Err(outage),
            (Commit::Unknown(outage), None) => return Err(idempotency::may_have_landed(outage)),
        }
        Ok(decision.result)
    }

    /// Removes the texts of the lines that `choose` returns, and records that under `id`, in one
    /// transaction. The state is then rebuilt, since it holds some texts too.
    pub(crate) fn redact_lines(
        &mut self,
        by: &Actor,
        id: &str,
        choose: impl FnOnce(&View<'_>) -> Result<Vec<Line>>,
    ) -> Result<()> {
        let log = self.store.write()?;
        self.ledger.catch_up(&*log)?;
        let lines = choose(&View::new(&self.ledger, &*log, &self.attendance, &self.fleet))?;
        if lines.is_empty() {
            return Ok(());
        }
        reindex::store_redacted(lines.iter().map(Line::redacted).collect(), &*log)?;
        let ledger = Ledger::replay(&*log)?;
        let command =
            Command::Redact { id: id.to_owned(), events: lines.iter().map(|it| it.seq).collect() };
        let decision = decide(&ledger.state, by, command, to_the_millisecond((self.clock)()));
        decision.result?;
        let next = ledger.append(&*log, &decision.records, decision.state)?;
        if let Commit::Unknown(outage) = log.commit()? {
            return Err(outage);
        }
        self.ledger = next;
        self.has_written = true;
        Ok(())
    }

    /// Acts on any deadline that has passed, which may write, and then reads the room.
    pub(crate) fn tick_then_read<T>(
        &mut self,
        query: impl FnOnce(&View<'_>) -> Result<T>,
    ) -> Result<T> {
        self.mail().wait_for_read_marks();
        self.tick()?;
        self.read(query)
    }

    /// Reads the room as it was last written. It never writes.
    pub(crate) fn read<T>(&mut self, query: impl FnOnce(&View<'_>) -> Result<T>) -> Result<T> {
        let log = self.store.read()?;
        self.ledger.catch_up(&*log)?;
        query(&View::new(&self.ledger, &*log, &self.attendance, &self.fleet))
    }

    /// Updates this handle's state with the events that others have written.
    pub fn catch_up(&mut self) -> Result<()> {
        self.read(|_| Ok(()))
    }

    /// Acts on every deadline that has passed, and returns the next one.
    pub fn tick(&mut self) -> Result<Option<Timestamp>> {
        let clock = self.clock.clone();
        // The time is read inside the transaction, because starting one is what synchronises the
        // clock with a shared database.
        let (now, is_due) = self.read(|view| {
            let now = to_the_millisecond(clock());
            let tick = || decide(view.state, &Actor::Secretary, Command::Tick, now);
            let has_timers = !view.state.meetings.is_empty()
                || view.state.seats.iter().any(|it| it.limit.is_some());
            Ok((now, has_timers && !tick().records.is_empty()))
        })?;
        if is_due {
            self.run(&Actor::Secretary, Command::Tick)?;
        }
        self.usage().apply_limit_rule()?;
        let next_lapse = self.tasks().lapse_claims(now)?;
        let next_chase = self.mail().chase_late_answers(now)?;
        let next_deadline = self.ledger.state.next_deadline(now);
        Ok([next_lapse, next_chase, next_deadline].into_iter().flatten().min())
    }
}

fn to_the_millisecond(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}
