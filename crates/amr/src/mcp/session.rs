//! One MCP client's session: its room and the seat that it holds.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use amr_base::{Error, Result, variable};
use amr_ide::{Application, Profile, ide_of_client, ide_of_window, vscode};
use amr_room::{Project, Room};
use amr_secretary::Scope;
use amr_sessions::{Client, Connection, Origin, SeatGuard};
use rmcp::model::Implementation;

use super::{project, server::Context};

#[derive(Debug, Default, clap::Args)]
pub struct Options {
    #[arg(skip)]
    pub folder: PathBuf,
    /// Take this seat; also set by AMR_SEAT
    #[arg(long, value_name = "NAME")]
    pub seat: Option<String>,
    /// Offer no tools unless the project's room has a seat for this IDE
    #[arg(long, value_name = "IDE")]
    pub if_connected: Option<String>,
    /// An IDE starts this: the project that it has open outranks --project, and its shells are never the Director's
    #[arg(long)]
    pub in_ide: bool,
    /// The project that a hook has named in the latest call.
    #[arg(skip)]
    pub project_of_call: Option<PathBuf>,
}

impl Options {
    /// Whether the server's parent is one of the Director's scripts, as opposed to an agent's
    /// program.
    fn is_for_a_script(&self, application: &Application) -> bool {
        let says_so = self.seat.is_some() || variable("AMR_SCRIPT").is_some();
        says_so
            && !Origin::is_on_call()
            && !self.in_ide
            && self.if_connected.is_none()
            && !application.is_recognised
    }
}

pub const NO_ROOM: &str = "This project has no AMR room for this IDE.";
pub const NO_ROOM_REMEDY: &str = "Ask the user to run `amr init`.";

/// What determines which seat the client gets.
enum Identity {
    Window(Box<Origin>),
    Token(String),
}

pub struct ClientSession {
    options: Options,
    identity: Identity,
    /// It is opened on first use, so that an error in opening it reaches the model as a tool error.
    room: Option<Room>,
    /// The seats held, by conversation. There are several where a daemon sends several windows'
    /// calls through one server.
    guards: HashMap<Option<String>, Option<SeatGuard>>,
}

impl ClientSession {
    pub fn new(mut options: Options) -> Self {
        // Cursor leaves `${workspaceFolder}` as it is in a session that has no window.
        if options.folder.to_string_lossy().starts_with("${") {
            options.folder = ".".into();
            options.in_ide = true;
        }
        let identity = Identity::Window(Box::new(Origin::of_server()));
        Self { options, identity, room: None, guards: HashMap::new() }
    }

    pub fn with_token(room: Room, token: String) -> Self {
        let options = Options { folder: room.project().root.clone(), ..Options::default() };
        Self { options, identity: Identity::Token(token), room: Some(room), guards: HashMap::new() }
    }

    pub fn note_project_of_call(&mut self, folder: Option<String>) {
        self.options.project_of_call = folder.map(PathBuf::from);
    }

    pub fn is_seated(&self) -> bool {
        self.guards.values().any(Option::is_some)
    }

    /// The size of the largest result that the client takes whole, if its settings say. The
    /// environment of a server for HTTP seats is not theirs.
    pub fn stated_result_bytes(&self) -> Option<usize> {
        match self.identity {
            Identity::Window(_) => variable("AMR_RESULT_BYTES")?.parse().ok(),
            Identity::Token(_) => None,
        }
    }

    pub fn room(&mut self) -> Option<&mut Room> {
        self.room.as_mut()
    }

    /// Whether to offer the tools. Clients list them only once, so they are also offered while a
    /// hook may still report the project.
    pub fn offers_tools(&self) -> bool {
        let Some(folder) = self.folder() else {
            let profile = self.options.if_connected.as_deref().and_then(Profile::get);
            return profile.is_some_and(|profile| profile.hooks.is_some());
        };
        // A room that cannot be opened is still this project's; the tools will say what is wrong.
        self.may_join(&folder).unwrap_or(true)
    }

    /// Whether there is a project whose room the client could be seated in.
    pub fn knows_its_project(&self) -> bool {
        self.room.is_some() || self.folder().is_some()
    }

    fn folder(&self) -> Option<PathBuf> {
        match &self.identity {
            Identity::Window(origin) => project::folder(&self.options, origin),
            Identity::Token(_) => Some(self.options.folder.clone()),
        }
    }

    fn may_join(&self, folder: &Path) -> Result<bool> {
        let Options { if_connected, in_ide, folder: named, .. } = &self.options;
        if if_connected.is_none() && !in_ide {
            return Ok(true);
        }
        let project = Project::of(folder)?;
        match (if_connected, Room::open(&project)?) {
            (Some(ide), Some(mut room)) => room.seats().has_seat_for(vscode::ide_behind(ide)),
            (Some(_), None) => Ok(false),
            (None, room) => Ok(room.is_some() || named != Path::new(".") && project.holds(named)),
        }
    }

    fn open_room(&self, folder: &Path) -> Result<Room> {
        if !self.may_join(folder)? {
            return Err(Error::new(NO_ROOM, NO_ROOM_REMEDY));
        }
        let room = Room::create(&Project::of(folder)?)?;
        if let Identity::Window(origin) = &self.identity
            && let Some(application) = &origin.application
        {
            if self.options.is_for_a_script(application) {
                room.project().hosts().note_script(&application.process)?;
            } else {
                room.project().hosts().note_host(&application.process)?;
            }
            if self.options.in_ide {
                for outer in &application.outer {
                    room.project().hosts().note_host(outer)?;
                }
            }
        }
        // The process that attends to an agent on call has the workers, and the person's own variables.
        if !Origin::is_on_call() {
            amr_courier::start(&room);
        }
        Ok(room)
    }

    /// Opens the room if need be, and seats the client that made this request.
    pub fn seat(&mut self, context: &Context, is_call: bool) -> Result<(&mut Room, &SeatGuard)> {
        let Some(folder) = self.folder() else {
            let remedy = "Ask the user to run `amr init` in it, and to turn on the IDE's hooks.";
            return Err(Error::new("AMR cannot tell which project this IDE has open.", remedy));
        };
        // The editor has switched projects if its hook reports another folder. A folder that does
        // not exist means only that the project was moved.
        let has_left = |room: &Room| {
            folder.exists() && room.project().root.exists() && !room.project().holds(&folder)
        };
        if self.options.in_ide && self.room.as_ref().is_some_and(has_left) {
            self.close();
            self.room = None;
        }
        let room = match self.room.take() {
            Some(room) => room,
            None => self.open_room(&folder)?,
        };
        let room = self.room.insert(room);
        let client = match &self.identity {
            Identity::Window(origin) => {
                let mut client = client_of_window(origin, &folder, context, is_call);
                client.named_seat.clone_from(&self.options.seat);
                // An agent from the settings may call itself by another name than it has there.
                if client.connection.is_on_call {
                    room.catch_up()?;
                    let seat = client.named_seat.as_ref().or(client.inherited_seat.as_ref());
                    let agreed = seat.and_then(|seat| room.seats().ide_of(seat));
                    client.ide = agreed.unwrap_or(client.ide);
                }
                client
            }
            Identity::Token(token) => {
                let Some(client) = client_of_token(room, token, context)? else {
                    for (_, guard) in self.guards.drain() {
                        room.seats().leave(guard);
                    }
                    let cause = "The token has been revoked.";
                    return Err(Error::new(cause, "Ask the Director for another."));
                };
                let known_ide =
                    client.named_seat.as_ref().and_then(|seat| room.seats().ide_of(seat));
                if known_ide.as_ref() != Some(&client.ide) {
                    self.guards.clear();
                }
                client
            }
        };
        let is_shared = client.connection.host.as_ref().is_some_and(|host| host.is_shared);
        let key = if is_shared { client.connection.conversation.clone() } else { None };
        if !self.guards.contains_key(&key) {
            // A seat that was taken before any conversation was named goes to the first one that
            // is.
            let provisional = self.guards.remove(&None).flatten();
            self.guards.insert(key.clone(), provisional);
        }
        let held = self.guards.entry(key).or_default();
        let is_new = held.is_none();
        let guard = room.seats().take(&client, held)?;
        if is_new {
            tracing::debug!(seat = %guard.seat, ide = client.ide, "seated a client");
            amr_courier::follow_window(room, &guard.seat, &client);
            if let Identity::Window(origin) = &self.identity {
                super::waiter::start(room, origin, &client)?;
            }
        }
        Ok((room, guard))
    }

    pub fn close(&mut self) {
        let Some(room) = &mut self.room else { return };
        for (_, guard) in self.guards.drain() {
            room.seats().leave(guard);
        }
        // The next process to open the room mends the derived files if this fails.
        if let Err(error) = room.log().mirror_changes() {
            tracing::warn!(%error, "cannot update the transcript");
        }
    }
}

fn client_of_window(origin: &Origin, folder: &Path, context: &Context, is_call: bool) -> Client {
    let name = context.client_info().map(|info| info.name).unwrap_or_default();
    let ide = ide_of_window(&name, origin.parent.as_ref());
    let meta_key = Profile::get(&ide).and_then(|profile| profile.conversation_meta.as_deref());
    let conversation =
        meta_key.and_then(|key| context.meta.get(key)?.as_str()).filter(|id| !id.is_empty());
    let mut client = origin.client(&ide, folder, conversation.map(str::to_owned));
    client.connection.provisional = meta_key.is_some() && conversation.is_none() && !is_call;
    client
}

/// Describes the client that holds the token, or returns `None` if the token has been revoked. Of
/// what the client says about itself, only the name of its IDE is used.
fn client_of_token(room: &mut Room, token: &str, context: &Context) -> Result<Option<Client>> {
    let Some(seat) = room.access().bearer(token, Scope::Seat)? else { return Ok(None) };
    // HTTP seats have no sessions, and clients of older MCP versions name themselves only in their
    // first request.
    let named = context.client_info().filter(|info| *info != Implementation::default());
    let known = room.seats().ide_of(seat.name()).unwrap_or_default();
    let folder = room.project().root.to_string_lossy().into_owned();
    Ok(Some(Client {
        ide: named.map_or(known, |info| ide_of_client(&info.name)),
        named_seat: Some(seat.name().to_owned()),
        inherited_seat: None,
        connection: Connection { folder, has_token: true, ..Connection::default() },
    }))
}
