//! One client's hold on the room and on its seat.

use std::{collections::HashMap, path::PathBuf};

use amr_ide::{Profile, ide_of_client};
use amr_room::{Client, Place, Result, Room, Tenancy, Tenant};
use amr_secretary::{Refusal, Scope};
use rmcp::{RoleServer, model::Implementation, service::RequestContext};

use crate::window::Origin;

#[derive(Debug, Clone)]
pub struct Options {
    pub folder: PathBuf,
    pub seat: Option<String>,
    /// Offer nothing, and create nothing, unless the project's room has a seat for this IDE.
    pub if_connected: Option<String>,
}

/// What tells which seat the client is.
enum Proof {
    Window(Origin),
    Token(String),
}

pub struct Connection {
    options: Options,
    proof: Proof,
    /// Opened on first use, so that a fault in it reaches the model as a tool error.
    room: Option<Room>,
    /// By conversation, where a daemon sends several windows' calls through one server.
    tenancies: HashMap<Option<String>, Option<Tenancy>>,
}

impl Connection {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            proof: Proof::Window(Origin::find()),
            room: None,
            tenancies: HashMap::new(),
        }
    }

    pub fn with_token(room: Room, token: String) -> Self {
        let options =
            Options { folder: room.place().project.clone(), seat: None, if_connected: None };
        Self { options, proof: Proof::Token(token), room: Some(room), tenancies: HashMap::new() }
    }

    pub fn is_seated(&self) -> bool {
        self.tenancies.values().any(Option::is_some)
    }

    pub fn is_wanted_here(&self) -> bool {
        let Some(ide) = &self.options.if_connected else { return true };
        let room = Place::of(&self.options.folder).and_then(|place| Room::open(&place));
        // A room that cannot be opened is still this project's; the tools will say what is wrong.
        room.and_then(|room| room.map_or(Ok(false), |mut room| room.has_seat_for(ide)))
            .unwrap_or(true)
    }

    /// Seats the client behind this request.
    pub fn seat(
        &mut self,
        context: &RequestContext<RoleServer>,
        is_call: bool,
    ) -> Result<(&mut Room, &Tenancy)> {
        let room = match self.room.take() {
            Some(room) => room,
            None => {
                let room = Room::create(&Place::of(&self.options.folder)?)?;
                amr_courier::start(&room);
                room
            }
        };
        let room = self.room.insert(room);
        let client = match &self.proof {
            Proof::Window(origin) => window(origin, &self.options, context, is_call),
            Proof::Token(token) => {
                let Some(client) = bearer(room, token, context)? else {
                    self.tenancies.drain().for_each(|(_, tenancy)| room.leave_seat(tenancy));
                    return Err(Refusal::new(
                        "The token has been revoked.",
                        "Ask the Director for another.",
                    ));
                };
                if client.named_seat.as_ref().and_then(|seat| room.ide_of(seat))
                    != Some(&client.ide)
                {
                    self.tenancies.clear();
                }
                client
            }
        };
        let is_shared = client.tenant.host.as_ref().is_some_and(|host| host.is_shared);
        let key = client.tenant.conversation.clone().filter(|_| is_shared);
        if !self.tenancies.contains_key(&key) {
            // The first conversation to be named takes over the provisional hold.
            let provisional = self.tenancies.remove(&None).flatten();
            self.tenancies.insert(key.clone(), provisional);
        }
        let tenancy = room.take_seat(&client, self.tenancies.entry(key).or_default())?;
        Ok((room, tenancy))
    }

    pub fn close(&mut self) {
        if let Some(room) = &mut self.room {
            self.tenancies.drain().for_each(|(_, tenancy)| room.leave_seat(tenancy));
            // The next process to open the room mends the derived files if this fails.
            let _ = room.mirror_changes();
        }
    }
}

fn window(
    origin: &Origin,
    options: &Options,
    context: &RequestContext<RoleServer>,
    is_call: bool,
) -> Client {
    let ide = ide_of_client(&context.client_info().map(|info| info.name).unwrap_or_default());
    let meta_key = Profile::get(&ide).and_then(|profile| profile.conversation_meta.as_deref());
    let conversation =
        meta_key.and_then(|key| context.meta.get(key)?.as_str()).filter(|id| !id.is_empty());
    let mut client = origin.client(&ide, &options.folder, conversation.map(str::to_owned));
    client.named_seat.clone_from(&options.seat);
    client.tenant.provisional = meta_key.is_some() && conversation.is_none() && !is_call;
    client
}

/// Of all that a token's bearer says of itself, only its IDE is believed.
fn bearer(
    room: &mut Room,
    token: &str,
    context: &RequestContext<RoleServer>,
) -> Result<Option<Client>> {
    let Some(seat) = room.bearer(token, Scope::Seat)? else { return Ok(None) };
    // With no sessions, an older client names itself in its first request alone.
    let named = context.client_info().filter(|info| *info != Implementation::default());
    let known = || room.ide_of(seat.name()).unwrap_or_default().to_owned();
    let folder = room.place().project.to_string_lossy().into_owned();
    Ok(Some(Client {
        ide: named.map_or_else(known, |info| ide_of_client(&info.name)),
        named_seat: Some(seat.name().to_owned()),
        inherited_seat: None,
        tenant: Tenant { folder, has_token: true, ..Tenant::default() },
    }))
}
